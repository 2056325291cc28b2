/* The names that the rules `appeared` and `swap` remember. */
#include "model.h"

static struct miss {
    struct spelling name;
    bool live, uncertain, has_moved, seen, may_be_seen, excusable, temp_name, links_are_older;
    struct operand operand;
    struct passed_link links[MAX_LINKS + 2]; /* that the probe went through */
} misses[MAX_STEPS];
static struct approval {
    struct spelling name;
    int rights;
} approvals[MAX_STEPS];
static size_t miss_count, approval_count;

static struct spelling behind_link; /* what the call in hand would create through a link */

static bool shared_log(const struct journey *journey, const struct stat *entry)
{
    return journey->shares_log && S_ISREG(entry->st_mode) && entry->st_nlink == 1 &&
           !(journey->here.st_mode & S_ISVTX);
}

static bool probe_passed(const struct miss *miss, const struct stat *link)
{
    for (int i = 0; i < MAX_LINKS + 2; i++)
        if (miss->links[i].last && miss->links[i].inode == link->st_ino)
            return true;
    return false;
}

void misses_judge(struct journey *journey, const struct stat *entry)
{
    const struct stat *directory = &journey->here;
    bool symlink = S_ISLNK(entry->st_mode);
    for (size_t i = 0; i < miss_count; i++)
        journey->uncertain |= (journey->missed & BIT(i)) && misses[i].uncertain;
    if (!journey->missed || journey->must_dangle) {
        if (journey->missed && !symlink)
            journey->objections |= BIT(APPEARED);
        return;
    }
    bool link = symlink || (S_ISREG(entry->st_mode) && entry->st_nlink > 1);
    bool suspect = link || (!trusted(entry->st_uid) && exposed(directory));
    bool may_excuse = !self.set_id && !(directory->st_mode & S_IWOTH) &&
                      (!link || entry->st_uid == directory->st_uid);
    bool older = symlink;
    for (size_t i = 0; i < miss_count; i++) {
        if (suspect && (journey->missed & BIT(i)) && shared_log(journey, entry) &&
            !misses[i].temp_name) {
            journey->missed &= ~BIT(i);
            journey->notes |= BIT(SHARED_LOG);
        }
        bool is_plain = S_ISREG(entry->st_mode) && !link && !misses[i].temp_name;
        if (suspect && (journey->missed & BIT(i)) && is_plain) {
            journey->uncertain |= misses[i].may_be_seen;
            if (misses[i].seen || looks_found(entry->st_ino)) {
                journey->missed &= ~BIT(i);
                journey->notes |= BIT(SEEN);
            }
        }
        if (!suspect || (may_excuse && misses[i].excusable && !misses[i].temp_name))
            journey->missed &= ~BIT(i);
        if (!(journey->missed & BIT(i)))
            continue;
        older = older && misses[i].links_are_older;
        /* The clock that the guard is shown may deny that such a link was there first. */
        journey->uncertain |= probe_passed(&misses[i], entry);
    }
    journey->must_dangle = !trusted(entry->st_uid) || exposed(directory);
    if (journey->missed && !older)
        journey->objections |= BIT(APPEARED);
}

void misses_note_creation(const struct journey *journey)
{
    /* Only a loop of links makes the way too long to spell. */
    behind_link.last[0] = '\0';
    if (journey->link_count && strlen(journey->at) < PATH_SIZE - 1)
        spell(&behind_link, journey->dirfd, journey->at + (journey->at[0] == '.' ? 2 : 0), true);
}

static unsigned misses_of(const struct spelling *name)
{
    unsigned found = 0;
    for (size_t i = 0; i < miss_count; i++)
        if (misses[i].live && strcmp(misses[i].name.last, name->last) == 0 &&
            (spelled_alike(&misses[i].name, name) || same_entry(&misses[i].name, name)))
            found |= BIT(i);
    return found;
}

unsigned misses_at(const struct operand *operand)
{
    struct spelling name;
    if (!miss_count)
        return 0;
    spell(&name, operand->dirfd, operand->path, true);
    return misses_of(&name);
}

/* The guard finds out where a miss lies only when it has to. Two spellings may therefore meet by
 * how the tree was at any moment since. */
bool misses_may_be_at(const struct operand *operand)
{
    struct spelling name;
    spell(&name, operand->dirfd, operand->path, true);
    for (const struct miss *miss = misses; miss < misses + miss_count; miss++)
        if (miss->has_moved && strcmp(miss->name.last, name.last) == 0 &&
            !(miss->live && spelled_alike(&miss->name, &name)))
            return true;
    return false;
}

static void note_moves(void)
{
    for (struct miss *miss = misses; miss < misses + miss_count; miss++) {
        struct spelling now;
        spell(&now, miss->operand.dirfd, miss->operand.path, true);
        bool is_known_at_once = miss->operand.dirfd != AT_FDCWD && miss->operand.path[0] != '/';
        miss->has_moved |= now.parent != miss->name.parent && !is_known_at_once;
    }
}

static void note_present(const struct operand *operand)
{
    struct spelling name;
    unsigned found = misses_at(operand);
    spell(&name, operand->dirfd, operand->path, true);
    for (size_t i = 0; i < miss_count; i++) {
        misses[i].may_be_seen |= (found & BIT(i)) || misses[i].has_moved;
        misses[i].seen |= (found & BIT(i)) && operand->dirfd == misses[i].operand.dirfd &&
                          strcmp(operand->path, misses[i].operand.path) == 0 &&
                          !misses[i].has_moved;
    }
}

/* A bare name that was approved is also met by any other spelling of its directory. Any other
 * name may be, which counts if the match is `loose`. */
int approved_rights(const struct operand *operand, bool loose)
{
    struct spelling name;
    int rights = 0;
    if (approval_count)
        spell(&name, operand->dirfd, operand->path, false);
    for (const struct approval *one = approvals; one < approvals + approval_count; one++) {
        bool bare = one->name.start && !strchr(one->name.relative + 1, '/');
        if (spelled_alike(&one->name, &name) || ((bare || loose) && same_entry(&one->name, &name)))
            rights |= one->rights;
    }
    return rights;
}

static void remember(const struct step *step, const struct journey *journey, int dirfd,
                     const char *path)
{
    struct miss *miss = &misses[miss_count++];
    miss->live = true;
    memcpy(miss->links, journey->links, sizeof miss->links);
    miss->excusable = step->era == LONG_AGO;
    miss->temp_name = step->call->family == TEMP_NAME;
    miss->links_are_older =
        step->era == FUTURE && !miss->temp_name && !(step->flags & AT_SYMLINK_NOFOLLOW);
    miss->operand.dirfd = dirfd;
    strcpy(miss->operand.path, path);
    spell(&miss->name, dirfd, path, true);
}

/* The manual does not say whether creating a name through a link forgets it. */
static void forget(const struct operand *operand)
{
    unsigned created = misses_at(operand);
    unsigned reached = behind_link.last[0] ? misses_of(&behind_link) : 0;
    behind_link.last[0] = '\0';
    for (size_t i = 0; i < miss_count; i++) {
        misses[i].live &= !(created & BIT(i));
        misses[i].uncertain |= (reached & BIT(i)) || misses[i].has_moved;
    }
}

/* A directory that is renamed to the name it had at the probe has no new name to forget. */
static bool lies_where_it_was_missed(const struct miss *miss)
{
    char directory[sizeof miss->name.absolute];
    strrchr(strcpy(directory, miss->name.absolute), '/')[1] = '\0';
    return miss->name.parent && miss->name.parent == inode_at(AT_FDCWD, directory, 0);
}

/* The guard cannot tell a name below a new link from one below the link's target. */
static void doubt_below_target(const struct operand *link)
{
    struct stat target;
    if (!look(link->dirfd, link->path, 0, &target) || !S_ISDIR(target.st_mode))
        return;
    char inside[PATH_SIZE + 2], name[PATH_SIZE];
    real_name(link->dirfd, strcat(strcpy(inside, link->path), "/"), name);
    for (struct miss *miss = misses; miss < misses + miss_count; miss++)
        miss->uncertain |= strncmp(miss->name.absolute, name, strlen(name)) == 0;
}

static void forget_below(const struct operand *operand)
{
    struct spelling name;
    struct stat entry;
    if (!look(operand->dirfd, operand->path, AT_SYMLINK_NOFOLLOW, &entry) ||
        !S_ISDIR(entry.st_mode))
        return;
    spell(&name, operand->dirfd, operand->path, true);
    strcat(name.absolute, "/");
    for (struct miss *miss = misses; miss < misses + miss_count; miss++) {
        if (strncmp(miss->name.absolute, name.absolute, strlen(name.absolute)) != 0)
            continue;
        if (lies_where_it_was_missed(miss))
            miss->uncertain = true;
        else
            miss->live = false;
    }
}

/* What was missing in a directory that is gone is known by its spelling alone. */
static void forget_directory(ino_t directory)
{
    for (size_t i = 0; i < miss_count; i++)
        if (misses[i].name.parent == directory)
            misses[i].name.parent = 0;
}

bool exchanges(const struct step *step)
{
    return strchr(step->call->signature, 'e') && (step->mode & RENAME_EXCHANGE);
}

void misses_observe(const struct step *step, const struct journey *journey, bool created)
{
    for (size_t i = 0; i < miss_count && step->action == WAIT; i++)
        misses[i].excusable = true;
    note_moves();
    if (step->action != CALL)
        return;
    const struct operand *operand = &step->first;
    enum family family = step->call->family;
    bool succeeded = step->guarded.result >= 0;
    if (family == TEMP_NAME && succeeded)
        remember(step, journey, AT_FDCWD, step->picked);
    if (!has_path(operand))
        return;
    if ((family == PROBE || family == ACCESS) && !succeeded && step->guarded.error == ENOENT)
        remember(step, journey, operand->dirfd, operand->path);
    bool is_open = family == OPEN || family == STREAM || family == DIRECTORY_STREAM;
    if (succeeded && (family == PROBE || family == ACCESS || (is_open && !(step->flags & O_PATH))))
        note_present(operand);
    if (family == ACCESS && succeeded && self.set_id && !(step->flags & AT_EACCESS)) {
        spell(&approvals[approval_count].name, operand->dirfd, operand->path, false);
        approvals[approval_count++].rights = (int)step->mode & (R_OK | W_OK);
    }
    if (created)
        forget(operand);
    if (created && family == TWO_NAMES)
        forget_below(operand);
    if (created && strstr(step->call->name, "symlink"))
        doubt_below_target(operand);
    if (created && exchanges(step)) {
        forget(&step->second);
        forget_below(&step->second);
    }
    if (family == REMOVE && succeeded)
        forget_directory(journey->entry);
}
