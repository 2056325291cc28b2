/* What the links and entries on a path mean for the call at its end. */
#include "model.h"

static struct gift {
    ino_t entry;
    uid_t receiver;
} gifts[MAX_STEPS];
static ino_t own_links[MAX_STEPS];
static size_t gift_count, own_link_count;

void links_note_own(ino_t link)
{
    own_links[own_link_count++] = link;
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
        journey->notes |= BIT(GIFT);
    else
        journey->squatted = true;
}

void links_look_above(struct journey *journey)
{
    char way[PATH_SIZE] = "..";
    struct stat entry = journey->here, directory;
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
    for (int i = 0; i < journey->link_count; i++)
        if (journey->links[i].foreign) {
            journey->notes |= BIT(LATER_LINK);
            return true;
        }
    return false;
}

struct passed_link *links_enter(struct journey *journey, const struct stat *entry)
{
    /* A link that lies below a fair link's target answers for itself. */
    for (int i = 0; i < journey->link_count; i++)
        journey->links[i].top = 0;
    struct passed_link *link = &journey->links[journey->link_count++];
    *link = (struct passed_link){.owner = entry->st_uid, .inode = entry->st_ino};
    link->foreign = !trusted(link->owner) && is_watched(journey);
    if (journey->squatted && link->foreign)
        journey->limit |= BIT(SQUATTER);
    for (size_t i = 0; i < own_link_count && self.hardened; i++)
        if (own_links[i] == link->inode) {
            journey->limit |= BIT(OWN_LINK);
            link->objectionable = true;
        }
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

void links_arrive(struct journey *journey, struct passed_link *link)
{
    if (!link->foreign)
        return;
    enum reason fair = fairness(journey, link->owner);
    link->top = fair == REASONS ? 0 : journey->here.st_ino;
    link->objectionable |= fair != FAIR_OWN && fair != FAIR_DIRECTORY && fair != FAIR_OUR_FILE;
    unsigned limit =
        link->owner == self.real && self.set_id ? BIT(CALLERS_LINK) : BIT(FOREIGN_LINK);
    if (fair == FAIR_FILE || fair == FAIR_NULL)
        journey->contents_only |= limit;
    if (fair == REASONS)
        journey->limit |= limit;
    else
        journey->notes |= BIT(fair);
}

void links_climb(struct journey *journey, ino_t from)
{
    for (struct passed_link *link = journey->links; link < journey->links + journey->link_count;
         link++) {
        if (link->top != from)
            continue;
        links_arrive(journey, link);
        journey->notes |= link->top ? 0 : BIT(CLIMBED);
    }
}

int links_count_readers(struct journey *journey)
{
    int count = 0;
    for (uid_t account = USER; account <= ATTACKER; account++)
        count += journey->here.st_uid == account || owner_may(journey, account, R_OK);
    return count;
}

unsigned links_judge_read(struct journey *journey)
{
    unsigned objection = 0;
    for (struct passed_link *link = journey->links; link < journey->links + journey->link_count;
         link++) {
        if (!self.hardened || !link->foreign || link->owner == journey->here.st_uid)
            continue;
        if (owner_may(journey, link->owner, R_OK)) {
            journey->notes |= BIT(READABLE);
        } else {
            link->objectionable = true;
            objection = BIT(FOREIGN_READ);
        }
    }
    return objection;
}
