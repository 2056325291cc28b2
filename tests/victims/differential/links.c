/* What the links and entries on a path mean for the call at its end. */
#include "model.h"

static struct gift {
    ino_t entry;
    uid_t receiver;
} gifts[MAX_STEPS];
static struct own_link {
    ino_t link, prepared;
} own_links[MAX_STEPS];
static ino_t own_directories[MAX_STEPS];
static size_t gift_count, own_link_count, own_directory_count;

void links_note_directory(ino_t directory)
{
    own_directories[own_directory_count++] = directory;
}

void links_note_own(const struct operand *operand, ino_t link)
{
    struct own_link *own = &own_links[own_link_count++];
    own->link = link;
    for (size_t i = 0; i < own_directory_count; i++)
        if (own_directories[i] == inode_at(operand->dirfd, operand->path, 0))
            own->prepared = own_directories[i];
}

struct restriction restriction_join(struct restriction first, struct restriction second)
{
    if (!first.reasons || !second.reasons)
        return first.reasons ? first : second;
    return (struct restriction){first.reasons | second.reasons,
                                first.owner == second.owner ? first.owner : NO_OWNER};
}

void links_note_gift(ino_t entry, uid_t receiver)
{
    gifts[gift_count++] = (struct gift){entry, receiver};
}

bool links_is_gift(const struct stat *entry)
{
    for (size_t i = 0; i < gift_count; i++)
        if (gifts[i].entry == entry->st_ino && gifts[i].receiver == entry->st_uid)
            return true;
    return false;
}

void links_meet_entry(struct journey *journey, const struct stat *directory,
                      const struct stat *entry)
{
    mode_t public = S_ISVTX | S_IWOTH;
    if (!self.hardened || trusted(entry->st_uid) || (directory->st_mode & public) != public)
        return;
    if (links_is_gift(entry))
        journey->notes |= BIT(GIVEN_AWAY);
    else
        journey->squatted = true;
}

void links_look_above(struct journey *journey)
{
    char way[sizeof journey->at];
    struct stat entry = journey->here, directory;
    if (!self.hardened || journey->from_root)
        return;
    strcat(strcpy(way, journey->at), "/..");
    act_as(0);
    for (; look(journey->dirfd, way, 0, &directory) && directory.st_ino != entry.st_ino;
         strcat(way, "/..")) {
        links_meet_entry(journey, &directory, &entry);
        entry = directory;
    }
    act_as(self.effective);
}

static bool at_or_below_world_writable(const struct journey *journey)
{
    char name[PATH_SIZE];
    struct stat directory;
    bool found = false;
    real_name(journey->dirfd, journey->at, name);
    act_as(0);
    for (char *end = strchr(name, '\0'); end && !found; end = strrchr(name, '/')) {
        *end = '\0';
        found =
            look(AT_FDCWD, name[0] ? name : "/", 0, &directory) && (directory.st_mode & S_IWOTH);
    }
    act_as(self.effective);
    return found;
}

static bool is_watched(struct journey *journey)
{
    if (self.effective == 0 || self.set_id || self.hardened || at_or_below_world_writable(journey))
        return true;
    EACH_LINK(link, journey)
    if (link->foreign) {
        journey->notes |= BIT(LATER_LINK);
        return true;
    }
    return false;
}

void links_stand_in(struct journey *journey, int which, struct restriction restriction)
{
    unsigned reasons = restriction.reasons;
    journey->squatted |= reasons & BIT(SQUATTER);
    journey->links[which] =
        (struct passed_link){.owner = restriction.owner,
                             .foreign = reasons & (BIT(FOREIGN_LINK) | BIT(CALLERS_LINK)),
                             .swapped = reasons & BIT(SWAP),
                             .own = reasons & BIT(OWN_LINK),
                             .squatters = reasons & BIT(SQUATTER),
                             .arrived = which == BEHIND_HANDLE,
                             .fair = REASONS};
}

struct passed_link *links_enter(struct journey *journey, const struct stat *entry)
{
    /* A link that lies below a fair link's target answers for itself. */
    EACH_LINK(earlier, journey)
    earlier->top = 0;
    struct passed_link *link = &journey->links[FIRST_REAL_LINK + journey->link_count++];
    *link = (struct passed_link){
        .owner = entry->st_uid, .inode = entry->st_ino, .size = entry->st_size, .fair = REASONS};
    if (!trusted(link->owner)) {
        links_look_above(journey);
        link->foreign = is_watched(journey);
        link->squatters = journey->squatted;
    }
    for (size_t i = 0; i < own_link_count && self.hardened; i++)
        link->own |= own_links[i].link == link->inode;
    return link;
}

/* Takes a real name, and cuts it short. */
static bool may_reach_and_use(struct journey *journey, uid_t owner, char *name, int rights)
{
    bool may = account_may_use(owner, name[0] ? name : "/", rights);
    for (char *end; may && (end = strrchr(name, '/'));) {
        *end = '\0';
        may = account_may_use(owner, name[0] ? name : "/", X_OK);
        journey->notes |= may ? 0 : BIT(NO_SEARCH);
    }
    return may;
}

static bool owner_may(struct journey *journey, uid_t owner, int rights)
{
    char name[PATH_SIZE];
    char *last = strrchr(journey->at, '/');
    bool climbed = !journey->absent && last && strcmp(last, "/..") == 0;
    if (climbed) /* the directory that ".." is in lies on the way too */
        last[2] = '\0';
    real_name(journey->dirfd, journey->at, name);
    if (climbed) {
        last[2] = '.';
        strcat(name, "/..");
    }
    return may_reach_and_use(journey, owner, name, rights);
}

/* Whether a link to the file at hand would be fair for everything if the file were missing. */
static bool lies_in_fair_directory(struct journey *journey, uid_t owner)
{
    char name[PATH_SIZE];
    struct stat directory;
    real_name(journey->dirfd, journey->at, name);
    *strrchr(name, '/') = '\0';
    act_as(0);
    require(look(AT_FDCWD, name[0] ? name : "/", 0, &directory), name);
    act_as(self.effective);
    if (directory.st_uid == owner)
        return true;
    return !(directory.st_mode & S_ISVTX) && may_reach_and_use(journey, owner, name, W_OK | X_OK);
}

/* Returns REASONS for a link that is not fair. */
static enum reason fairness(struct journey *journey, uid_t owner)
{
    mode_t mode = journey->here.st_mode;
    if (journey->here.st_uid == owner)
        return FAIR_OWN;
    if (owner == NO_OWNER)
        return REASONS;
    if (S_ISCHR(mode)) /* the tree has no other device */
        return FAIR_NULL;
    if (S_ISDIR(mode) && !(mode & S_ISVTX) && owner_may(journey, owner, W_OK | X_OK))
        return FAIR_DIRECTORY;
    if (!S_ISREG(mode) || (mode & (S_ISUID | S_ISGID)))
        return REASONS;
    if (journey->here.st_uid == self.effective && journey->here.st_nlink == 1 &&
        lies_in_fair_directory(journey, owner))
        return FAIR_OUR_FILE;
    return owner_may(journey, owner, R_OK | W_OK) ? FAIR_FILE : REASONS;
}

static bool is_fair_for_everything(const struct passed_link *link)
{
    return link->fair == FAIR_OWN || link->fair == FAIR_DIRECTORY || link->fair == FAIR_OUR_FILE;
}

void links_arrive(struct journey *journey, struct passed_link *link)
{
    link->prepared = false;
    for (size_t i = 0; i < own_link_count && !link->arrived && !journey->absent; i++)
        link->prepared |=
            own_links[i].link == link->inode && own_links[i].prepared == journey->here.st_ino;
    link->arrived = true;
    link->fair = trusted(link->owner) ? REASONS : fairness(journey, link->owner);
    link->top = is_fair_for_everything(link) || link->prepared ? journey->here.st_ino : 0;
}

/* Call at each entry that is not followed. `climbed_from` is 0 unless its name was "..". */
void links_reach(struct journey *journey, ino_t climbed_from)
{
    EACH_LINK(link, journey)
    {
        if (!link->arrived)
            continue;
        if (climbed_from && link->top == climbed_from) {
            links_arrive(journey, link);
            journey->notes |= link->top || !link->foreign ? 0 : BIT(CLIMBED);
        } else if (!is_fair_for_everything(link) && !link->prepared &&
                   S_ISDIR(journey->here.st_mode)) {
            links_arrive(journey, link);
            journey->notes |= link->top && link->foreign ? BIT(FAIR_BELOW) : 0;
        }
    }
}

static unsigned reasons_of(const struct passed_link *link)
{
    unsigned reasons = link->swapped ? BIT(SWAP) : 0;
    if (link->foreign)
        reasons |= link->owner == self.real && self.set_id ? BIT(CALLERS_LINK) : BIT(FOREIGN_LINK);
    return is_fair_for_everything(link) ? 0 : reasons;
}

void links_conclude(struct journey *journey)
{
    struct restriction all = {0};
    EACH_LINK(link, journey)
    {
        unsigned unfair = reasons_of(link);
        unsigned others = (link->own && !link->prepared ? BIT(OWN_LINK) : 0) |
                          (link->squatters ? BIT(SQUATTER) : 0);
        bool for_contents = link->fair == FAIR_FILE || link->fair == FAIR_NULL;
        *(for_contents ? &journey->contents_only : &journey->limit) |= unfair;
        journey->limit |= others;
        link->objectionable = unfair || (others & BIT(OWN_LINK));
        all = restriction_join(all, (struct restriction){unfair | others, link->owner});
        journey->notes |= (link->foreign && link->fair != REASONS ? BIT(link->fair) : 0) |
                          (link->prepared ? BIT(PREPARED) : 0) |
                          (unfair && link->swapped ? BIT(CHANGED_SINCE_LOOK) : 0) |
                          (unfair && link == &journey->links[BEHIND_NAME] ? BIT(RESOLVED_NAME) : 0);
    }
    journey->owner = all.owner;
}

unsigned links_judge_read(struct journey *journey)
{
    unsigned objections = 0;
    EACH_LINK(link, journey)
    {
        unsigned rules = (self.hardened && link->foreign ? BIT(FOREIGN_READ) : 0) |
                         (link->swapped ? BIT(SWAP) : 0);
        if (!rules || is_fair_for_everything(link) || link->owner == journey->here.st_uid)
            continue;
        if (owner_may(journey, link->owner == NO_OWNER ? ATTACKER + 1 : link->owner, R_OK))
            journey->notes |= BIT(READABLE);
        else
            objections |= rules;
    }
    return objections;
}
