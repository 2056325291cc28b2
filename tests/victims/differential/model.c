/* The three rules as docs/libraceguard-lite.md states them. No code is shared with the guard.
 *
 * The model reads the live tree just before each call. Nothing races with it, so it goes by name.
 */
#include "names.h"

#define MAX_LINKS 40

static struct miss {
    struct spelling name;
    bool live, uncertain, excusable, temp_name, links_are_older;
} misses[MAX_STEPS];
static struct approval {
    struct spelling name;
    int rights;
} approvals[MAX_STEPS];
static size_t miss_count, approval_count;

struct journey {
    int dirfd;
    bool stops_at_parent, follows, creates, needs_directory, changes, opens;
    int rights;      /* both approved and requested */
    unsigned missed; /* a bit for each miss that still counts against the name */
    bool must_dangle, trailing_slash, absent;
    int links;
    char at[16 * PATH_SIZE]; /* the way so far, with no link in it */
    struct stat here;
    enum rule rule;
};

static struct spelling behind_link; /* what the call in hand would create through a link */

static bool trusted(uid_t owner)
{
    return owner == 0 || (owner == self.effective && !(self.set_id && owner == self.real));
}

static bool exposed(const struct stat *directory)
{
    return !trusted(directory->st_uid) || (directory->st_mode & (S_IWGRP | S_IWOTH));
}

/* This and the functions below return whether the journey goes on. */
static bool object(struct journey *journey, enum rule rule)
{
    journey->rule = rule;
    return false;
}

static bool judge_appeared(struct journey *journey, const struct stat *entry)
{
    const struct stat *directory = &journey->here;
    bool symlink = S_ISLNK(entry->st_mode);
    if (journey->must_dangle)
        return symlink || object(journey, APPEARED);
    bool link = symlink || (S_ISREG(entry->st_mode) && entry->st_nlink > 1);
    bool suspect = link || (!trusted(entry->st_uid) && exposed(directory));
    bool may_excuse = !self.set_id && !(directory->st_mode & S_IWOTH) &&
                      (!link || entry->st_uid == directory->st_uid);
    bool older = symlink;
    for (size_t i = 0; i < miss_count; i++) {
        if (!suspect || (may_excuse && misses[i].excusable && !misses[i].temp_name))
            journey->missed &= ~(1U << i);
        if (journey->missed & (1U << i))
            older = older && misses[i].links_are_older;
    }
    journey->must_dangle = !trusted(entry->st_uid) || exposed(directory);
    return !journey->missed || older || object(journey, APPEARED);
}

static bool caller_may(struct journey *journey, int rights)
{
    return RAW(faccessat, journey->dirfd, journey->at, rights) == 0 || errno != EACCES ||
           object(journey, SWAP);
}

static bool travel(struct journey *journey, char *text, bool ends_path);

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool follow(struct journey *journey, char *text, uid_t owner, bool last)
{
    bool foreign = journey->changes && !trusted(owner) &&
                   (self.effective == 0 || self.set_id || (journey->here.st_mode & S_IWOTH));
    if (++journey->links > MAX_LINKS || !travel(journey, text, last))
        return false;
    bool null_device = S_ISCHR(journey->here.st_mode); /* the tree has no other device */
    return !foreign || owner == journey->here.st_uid || (journey->opens && null_device) ||
           object(journey, FOREIGN_LINK);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool visit(struct journey *journey, const char *name, bool last)
{
    if ((journey->rights && !caller_may(journey, X_OK)) ||
        (last && journey->creates && journey->trailing_slash && name[0] != '.'))
        return false;
    struct stat entry;
    char *end = strchr(journey->at, '\0');
    require(end + PATH_SIZE < journey->at + sizeof journey->at, "the model's path is too long");
    strcpy(stpcpy(end, "/"), name);
    /* Only a loop of links makes the way too long to spell. */
    if (last && journey->creates && journey->links && strlen(journey->at) < PATH_SIZE - 1)
        spell(&behind_link, journey->dirfd, journey->at + (journey->at[0] == '.' ? 2 : 0), true);
    if (!look(journey->dirfd, journey->at, AT_SYMLINK_NOFOLLOW, &entry)) {
        *end = '\0';
        return journey->absent = errno == ENOENT && last && journey->creates;
    }
    if (last && journey->missed && !judge_appeared(journey, &entry))
        return false;
    bool passes_through = !last || journey->trailing_slash;
    if (S_ISLNK(entry.st_mode) && (passes_through || journey->follows)) {
        char text[PATH_SIZE] = "";
        require(readlinkat(journey->dirfd, journey->at, text, sizeof text - 1) > 0, "readlink");
        *end = '\0';
        return follow(journey, text, entry.st_uid, last);
    }
    journey->here = entry;
    return S_ISDIR(entry.st_mode) || !(passes_through || journey->needs_directory);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool travel(struct journey *journey, char *text, bool ends_path)
{
    if (text[0] == '/' && !look(AT_FDCWD, strcpy(journey->at, "/"), 0, &journey->here))
        return false;
    bool only_root = !text[strspn(text, "/")];
    if (only_root && ends_path && journey->missed && !judge_appeared(journey, &journey->here))
        return false;
    for (char *name; (name = strsep(&text, "/"));) {
        bool last = ends_path && (!text || !text[strspn(text, "/")]);
        if (!name[0])
            continue;
        journey->trailing_slash |= last && text;
        if (!(last && journey->stops_at_parent) && !visit(journey, name, last))
            return false;
    }
    return true;
}

static bool has_path(const struct operand *operand)
{
    return operand->pointer == GOOD && operand->path[0];
}

static bool set_out(struct journey *journey, const struct operand *operand)
{
    char text[PATH_SIZE];
    journey->dirfd = operand->dirfd;
    strcpy(journey->at, ".");
    if (!has_path(operand))
        return false;
    if (operand->path[0] != '/' &&
        !(look(operand->dirfd, "", 0, &journey->here) && S_ISDIR(journey->here.st_mode)))
        return false;
    return travel(journey, strcpy(text, operand->path), true);
}

static unsigned misses_of(const struct spelling *name)
{
    unsigned found = 0;
    for (size_t i = 0; i < miss_count; i++)
        if (misses[i].live && strcmp(misses[i].name.last, name->last) == 0 &&
            (spelled_alike(&misses[i].name, name) || same_entry(&misses[i].name, name)))
            found |= 1U << i;
    return found;
}

static unsigned misses_at(int dirfd, const char *path)
{
    struct spelling name;
    if (!miss_count)
        return 0;
    spell(&name, dirfd, path, true);
    return misses_of(&name);
}

/* A bare name that was approved is also met by any other spelling of its directory. */
static int approved_rights(const struct operand *operand)
{
    struct spelling name;
    int rights = 0;
    if (approval_count)
        spell(&name, operand->dirfd, operand->path, false);
    for (const struct approval *one = approvals; one < approvals + approval_count; one++) {
        bool bare = one->name.start && !strchr(one->name.relative + 1, '/');
        if (spelled_alike(&one->name, &name) || (bare && same_entry(&one->name, &name)))
            rights |= one->rights;
    }
    return rights;
}

static int effective_flags(int flags)
{
    return flags & O_PATH ? flags & (O_PATH | O_DIRECTORY | O_NOFOLLOW) : flags;
}

static struct prediction predict_open(const struct operand *operand, int flags)
{
    int access = flags & O_ACCMODE;
    bool exclusive = (flags & O_CREAT) && (flags & O_EXCL);
    bool writes = access != O_RDONLY || (flags & O_TRUNC);
    struct journey journey = {.follows = !exclusive && !(flags & O_NOFOLLOW),
                              .creates = flags & O_CREAT,
                              .needs_directory = flags & O_DIRECTORY,
                              .changes = writes || (flags & (O_CREAT | O_DIRECTORY | O_PATH)),
                              .opens = true};
    if ((flags & (O_CREAT | O_TRUNC)) && !exclusive)
        journey.missed = misses_at(operand->dirfd, operand->path);
    for (size_t i = 0; i < miss_count; i++)
        if ((journey.missed & (1U << i)) && misses[i].uncertain)
            return (struct prediction){.unusable = true};
    if (!(flags & O_PATH))
        journey.rights =
            approved_rights(operand) & ((access == O_WRONLY ? 0 : R_OK) | (writes ? W_OK : 0));

    if (set_out(&journey, operand) && journey.rights)
        caller_may(&journey, journey.absent ? journey.rights & W_OK : journey.rights);
    struct stat target;
    bool blocks = !(flags & (O_NONBLOCK | O_PATH)) &&
                  look(operand->dirfd, operand->path, 0, &target) && S_ISFIFO(target.st_mode);
    return (struct prediction){journey.rule, blocks};
}

static enum rule predict_change(const struct operand *operand, bool on_object, bool follows,
                                bool needs_directory)
{
    struct journey journey = {.stops_at_parent = !on_object,
                              .follows = follows,
                              .needs_directory = needs_directory,
                              .changes = true};
    set_out(&journey, operand);
    return journey.rule;
}

static bool opens(enum family family)
{
    return family == OPEN || family == STREAM || family == DIRECTORY_STREAM;
}

struct prediction model_predict(const struct step *step)
{
    enum family family = step->call->family;
    enum rule rule = NO_RULE;
    behind_link.last[0] = '\0';
    if (opens(family) && has_path(&step->first))
        return predict_open(&step->first, effective_flags(step->flags));
    if (family == CHANGE || family == CHANGE_DIRECTORY)
        rule = predict_change(&step->first, true, !(step->flags & AT_SYMLINK_NOFOLLOW),
                              family == CHANGE_DIRECTORY);
    if (family == TWO_NAMES)
        rule = predict_change(&step->second, step->flags & AT_SYMLINK_FOLLOW, true, false);
    if (!rule && family >= CREATE && family <= TEMP_DIRECTORY)
        rule = predict_change(&step->first, false, false, false);
    return (struct prediction){.rule = rule};
}

static void remember(const struct step *step, int dirfd, const char *path)
{
    struct miss *miss = &misses[miss_count++];
    miss->live = true;
    miss->uncertain = false;
    miss->excusable = step->era == LONG_AGO;
    miss->temp_name = step->call->family == TEMP_NAME;
    miss->links_are_older =
        step->era == FUTURE && !miss->temp_name && !(step->flags & AT_SYMLINK_NOFOLLOW);
    spell(&miss->name, dirfd, path, true);
}

/* The manual does not say whether creating a name through a link forgets it. */
static void forget(const struct operand *operand)
{
    unsigned created = misses_at(operand->dirfd, operand->path);
    unsigned reached = behind_link.last[0] ? misses_of(&behind_link) : 0;
    for (size_t i = 0; i < miss_count; i++) {
        misses[i].live &= !(created & (1U << i));
        misses[i].uncertain |= (reached & (1U << i)) != 0;
    }
}

void model_observe(const struct step *step)
{
    for (size_t i = 0; i < miss_count && step->action == WAIT; i++)
        misses[i].excusable = true;
    if (step->action != CALL)
        return;
    const struct operand *operand = &step->first;
    enum family family = step->call->family;
    bool succeeded = step->guarded.result >= 0;
    if (family == TEMP_NAME && succeeded)
        remember(step, AT_FDCWD, step->picked);
    if (!has_path(operand))
        return;
    if ((family == PROBE || family == ACCESS) && !succeeded && step->guarded.error == ENOENT)
        remember(step, operand->dirfd, operand->path);
    if (family == ACCESS && succeeded && self.set_id && !(step->flags & AT_EACCESS)) {
        spell(&approvals[approval_count].name, operand->dirfd, operand->path, false);
        approvals[approval_count++].rights = (int)step->mode & (R_OK | W_OK);
    }
    if (succeeded && (family == CREATE || family == TWO_NAMES ||
                      (opens(family) && (effective_flags(step->flags) & O_CREAT))))
        forget(operand);
}

void model_begin(void)
{
    miss_count = approval_count = 0;
}
