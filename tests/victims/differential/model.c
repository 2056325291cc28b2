/* What each call asks of the places that its paths lead to, and the limits on handles. */
#include "model.h"

#define AGAINST_CHANGE (BIT(FOREIGN_LINK) | BIT(CALLERS_LINK) | BIT(OWN_LINK))

static unsigned limits[FIRST_FD + MAX_STEPS], directory_limit;

/* The call in hand. */
static struct prediction prediction;
static struct journey journeys[2];
static ino_t old_directory;
static bool may_be_fallback;

/* The last refusal, until something is changed. */
static struct refusal {
    unsigned rule;
    ino_t named;
    bool uncertain; /* which link it was about, or whether it still counts */
    struct passed_link links[2][MAX_LINKS];
} refusal;

/* As the manual says under "Where it cannot act", a limit that an O_PATH handle cannot carry holds
 * for every such handle on its file. */
static struct shared_limit {
    ino_t file;
    unsigned limit;
} shared_limits[MAX_STEPS];
static size_t shared_limit_count;

static bool is_path_handle(int handle)
{
    int flags = fcntl(handle, F_GETFL);
    return flags >= 0 && (flags & O_PATH);
}

static unsigned limit_of(int handle)
{
    if (handle < 0)
        return handle == AT_FDCWD ? directory_limit : 0;
    unsigned limit = limits[handle];
    for (size_t i = 0; i < shared_limit_count && is_path_handle(handle); i++)
        if (shared_limits[i].file == inode_at(handle, "", 0))
            limit |= shared_limits[i].limit;
    return limit;
}

static void note_limited(struct journey *journey, int handle)
{
    journey->notes |= BIT(handle == AT_FDCWD ? LIMITED_DIRECTORY : LIMITED_DESCRIPTOR);
}

/* Returns whether the path leads anywhere. If not, the call fails by itself. */
static bool set_out(struct journey *journey, const struct operand *operand)
{
    unsigned inherited = operand->path[0] == '/' ? 0 : limit_of(operand->dirfd);
    bool arrived = journey_make(journey, operand);
    if (inherited && !journey->limit)
        note_limited(journey, operand->dirfd);
    journey->limit |= journey->inherited = inherited;
    return arrived;
}

static unsigned against_use(const struct journey *journey)
{
    return journey->limit | (journey->squatted ? BIT(SQUATTER) : 0);
}

/* The limit of a handle on where the journey has led. */
static unsigned handed_on(const struct journey *journey)
{
    return journey->limit | journey->contents_only;
}

/* The link of a set-id program's caller serves for what the caller could do. The model knows only
 * that this takes owning the place, or the right to write it. */
static void object(struct journey *journey, unsigned limit, unsigned rules)
{
    /* The guard's mark on a descriptor does not always say which rule it is for. */
    if (self.hardened && journey->inherited)
        prediction.may |= rules & (BIT(FOREIGN_LINK) | BIT(OWN_LINK) | BIT(SQUATTER));
    limit &= rules;
    prediction.must |= limit & ~BIT(CALLERS_LINK);
    if (!(limit & BIT(CALLERS_LINK)))
        return;
    journey->notes |= BIT(CALLERS_LINK);
    if (journey->here.st_uid == self.real ||
        account_may(self.real, journey->dirfd, journey->at, W_OK))
        prediction.may |= BIT(FOREIGN_LINK);
    else
        prediction.must |= BIT(FOREIGN_LINK);
}

static void alter(struct journey *journey)
{
    object(journey, handed_on(journey), AGAINST_CHANGE);
    if (journey->contents_only && !journey->limit)
        journey->notes |= BIT(CONTENTS_ONLY);
}

static int effective_flags(int flags)
{
    return flags & O_PATH ? flags & (O_PATH | O_DIRECTORY | O_NOFOLLOW) : flags;
}

/* The model does not keep whose link limited a handle, so it asks about every account. */
static void judge_read(struct journey *journey)
{
    prediction.must |= links_judge_read(journey);
    if (!self.hardened || !journey->inherited)
        return;
    int readers = links_count_readers(journey);
    if (readers == 0 && (journey->inherited & BIT(FOREIGN_LINK)))
        prediction.must |= BIT(FOREIGN_READ);
    else if (readers < 3)
        prediction.may |= BIT(FOREIGN_READ);
}

static void judge_open(struct journey *journey, int flags, bool writes)
{
    bool makes = journey->absent || (flags & O_TMPFILE) == O_TMPFILE;
    bool exclusive = (flags & O_CREAT) && (flags & O_EXCL);
    bool stopped_by_link = S_ISLNK(journey->here.st_mode) && !(flags & O_PATH);
    if (!makes && (S_ISDIR(journey->here.st_mode) || exclusive || stopped_by_link))
        return;
    if (flags & O_PATH) {
        alter(journey);
        prediction.may |= against_use(journey) & BIT(SQUATTER);
        return;
    }
    object(journey, against_use(journey), (makes || writes ? ~0U : BIT(SQUATTER)));
    if (!makes && (flags & O_ACCMODE) != O_WRONLY)
        judge_read(journey);
}

/* The design does not say whether "name/." is the name. It can never be created or truncated. */
static bool is_missed_but_for_dots(struct operand operand)
{
    char *end = strchr(operand.path, '\0');
    bool dotted = false;
    while (end - operand.path > 1 && (end[-1] == '/' || (end[-1] == '.' && end[-2] == '/'))) {
        dotted |= *--end == '.';
        *end = '\0';
    }
    return dotted && misses_at(&operand);
}

static void predict_open(const struct step *step, int flags)
{
    const struct operand *operand = &step->first;
    struct journey *journey = &journeys[0];
    int access = flags & O_ACCMODE;
    bool exclusive = (flags & O_CREAT) && (flags & O_EXCL);
    bool writes = access != O_RDONLY || (flags & O_TRUNC);
    bool private = step->call->family == OPEN && (flags & O_CREAT) && !(step->mode & 077);
    journey->follows = !exclusive && !(flags & O_NOFOLLOW);
    journey->creates = flags & O_CREAT;
    journey->needs_directory = flags & O_DIRECTORY;
    journey->shares_log = (flags & O_APPEND) && !(flags & O_TRUNC) && !private;
    if ((flags & (O_CREAT | O_TRUNC)) && !exclusive) {
        journey->missed = misses_at(operand);
        journey->uncertain = is_missed_but_for_dots(*operand);
    }
    int requested = flags & O_PATH ? 0 : (access == O_WRONLY ? 0 : R_OK) | (writes ? W_OK : 0);
    journey->rights = approved_rights(operand, false) & requested;
    if (journey->rights != (approved_rights(operand, true) & requested))
        prediction.may |= BIT(SWAP);

    if (set_out(journey, operand)) {
        journey_judge_swap(journey, journey->absent ? journey->rights & W_OK : journey->rights);
        judge_open(journey, flags, writes);
    }
    prediction.two_faults =
        journey->creates && (journey->trailing_slash || S_ISLNK(journey->here.st_mode) ||
                             strchr(operand->path, '\0')[-1] == '/');
    prediction.limits_path_handle = (flags & O_PATH) && journey->limit;
    prediction.may |= journey->uncertain ? BIT(APPEARED) : 0;
    prediction.must |= journey->objections & ~(prediction.may & BIT(APPEARED));
    struct stat target;
    prediction.blocks = !(flags & (O_NONBLOCK | O_PATH)) &&
                        look(operand->dirfd, operand->path, 0, &target) && S_ISFIFO(target.st_mode);
}

static void predict_handle_change(struct journey *journey, int handle)
{
    journey->dirfd = handle;
    journey->inherited = limit_of(handle);
    note_limited(journey, handle);
    if (look(handle, "", 0, &journey->here))
        object(journey, journey->inherited, AGAINST_CHANGE);
}

static void predict_change(struct journey *journey, const struct step *step,
                           const struct operand *operand, bool follows)
{
    journey->follows = follows;
    bool empty =
        operand->pointer == NULL_POINTER || (operand->pointer == GOOD && !operand->path[0]);
    if (empty && (step->flags & AT_EMPTY_PATH))
        predict_handle_change(journey, operand->dirfd);
    if (!set_out(journey, operand))
        return;
    if (strstr(step->call->name, "truncate"))
        object(journey, journey->limit, AGAINST_CHANGE);
    else
        alter(journey);
}

/* Returns 0 if nothing has the name. */
static ino_t entry_of(const struct operand *operand, struct stat *entry)
{
    char path[PATH_SIZE];
    strcpy(path, operand->path);
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/';)
        path[--end] = '\0';
    if (!has_path(operand) || !look(operand->dirfd, path, AT_SYMLINK_NOFOLLOW, entry))
        *entry = (struct stat){0};
    return entry->st_ino;
}

/* The design speaks of one link. Where a refusal met several, any may be meant. */
static void predict_fallback(ino_t entry)
{
    int suspects = 0;
    bool suspect = false;
    for (int i = 0; i < 2 * MAX_LINKS && refusal.rule; i++) {
        const struct passed_link *link = &refusal.links[i / MAX_LINKS][i % MAX_LINKS];
        suspects += link->objectionable;
        suspect |= link->objectionable && link->inode == entry;
    }
    if (!refusal.rule || !(entry == refusal.named || suspect || refusal.uncertain))
        return;
    may_be_fallback = true;
    if (refusal.uncertain || (entry != refusal.named && suspects > 1)) {
        prediction.may |= refusal.rule;
    } else {
        prediction.notes |= prediction.must ? 0 : BIT(FALLBACK);
        prediction.must |= refusal.rule;
    }
}

enum need { NEEDS_ENTRY, NEEDS_NO_ENTRY, REPLACES };

static void predict_name(struct journey *journey, const struct operand *operand, enum need need)
{
    struct stat entry;
    journey->entry = entry_of(operand, &entry);
    bool exists = journey->entry;
    journey->stops_at_parent = true;
    if (!set_out(journey, operand) || need == (exists ? NEEDS_NO_ENTRY : NEEDS_ENTRY))
        return;
    object(journey, against_use(journey), (need == NEEDS_ENTRY ? AGAINST_CHANGE : ~0U));
    if (S_ISLNK(entry.st_mode))
        predict_fallback(entry.st_ino);
}

static void predict_two_names(const struct step *step)
{
    bool renames = step->call->name[0] == 'r';
    if (renames)
        predict_name(&journeys[1], &step->second, exchanges(step) ? REPLACES : NEEDS_ENTRY);
    else
        predict_change(&journeys[1], step, &step->second, step->flags & AT_SYMLINK_FOLLOW);
    predict_name(&journeys[0], &step->first, renames ? REPLACES : NEEDS_NO_ENTRY);
    /* The guard may object to an old name that leads nowhere only because of its slash. */
    if (!renames && journeys[1].trailing_slash)
        prediction.may |= journeys[1].limit ? BIT(FOREIGN_LINK) | BIT(OWN_LINK) : 0;
    for (int i = 0; i < 2; i++)
        prediction.two_faults |= journeys[i].link_count || against_use(&journeys[i]);
}

static bool opens(enum family family)
{
    return family == OPEN || family == STREAM || family == DIRECTORY_STREAM;
}

struct prediction model_predict(const struct step *step)
{
    enum family family = step->call->family;
    const struct operand *operand = &step->first;
    prediction = (struct prediction){0};
    memset(journeys, 0, sizeof journeys);
    may_be_fallback = false;
    old_directory = inode_at(AT_FDCWD, "", 0);
    if (opens(family) && has_path(operand))
        predict_open(step, effective_flags(step->flags));
    if (family == CHANGE)
        predict_change(journeys, step, operand, !(step->flags & AT_SYMLINK_NOFOLLOW));
    if (family == CHANGE_HANDLE)
        predict_handle_change(journeys, operand->dirfd);
    if (family == CHANGE_DIRECTORY || family == PROBE || family == ACCESS) {
        journeys->follows = !(step->flags & AT_SYMLINK_NOFOLLOW);
        set_out(journeys, operand);
    }
    if (family == CREATE || family == TEMP_FILE || family == TEMP_DIRECTORY || family == REMOVE)
        predict_name(journeys, operand, family == REMOVE ? NEEDS_ENTRY : NEEDS_NO_ENTRY);
    if (family == TWO_NAMES)
        predict_two_names(step);
    if (family != PROBE && family != ACCESS)
        prediction.notes |= journeys[0].notes | journeys[1].notes;
    return prediction;
}

static void observe_handles(const struct step *step)
{
    enum family family = step->call->family;
    bool from_handle = family == DUPLICATE || family == ENTER_HANDLE;
    unsigned limit = from_handle ? limit_of(step->first.dirfd) : handed_on(journeys);
    /* A set-id program may finish a file that its caller could have created. */
    if (journeys->absent || family == TEMP_FILE ||
        (family == OPEN && (effective_flags(step->flags) & O_TMPFILE) == O_TMPFILE))
        limit &= ~BIT(CALLERS_LINK);
    if (family == OPEN || family == TEMP_FILE || family == DUPLICATE)
        limits[step->guarded.result] = limit;
    if (family == OPEN && limit && is_path_handle((int)step->guarded.result))
        shared_limits[shared_limit_count++] = (struct shared_limit){journeys->here.st_ino, limit};
    if (family == CHANGE_DIRECTORY || family == ENTER_HANDLE)
        directory_limit =
            limit | (inode_at(AT_FDCWD, "", 0) == old_directory ? directory_limit : 0);
}

static void observe_making(const struct step *step)
{
    enum family family = step->call->family;
    const struct stat *changed = &journeys->here;
    struct stat made = {0};
    if (strstr(step->call->name, "chown") && (trusted(changed->st_uid) || links_is_gift(changed)))
        links_note_gift(changed->st_ino, step->owner);
    if (family == CREATE || (opens(family) && journeys->absent))
        look(step->first.dirfd, step->first.path, family == CREATE ? AT_SYMLINK_NOFOLLOW : 0,
             &made);
    if (family == TEMP_FILE || family == TEMP_DIRECTORY)
        look(AT_FDCWD, step->picked, 0, &made);
    if (made.st_ino)
        links_note_gift(made.st_ino, made.st_uid);
    if (S_ISLNK(made.st_mode))
        links_note_own(made.st_ino);
}

/* The link that is the path's own last component, if that was followed; or 0. */
static ino_t named_link(const struct journey *journey)
{
    for (int i = 0; i < journey->link_count; i++)
        if (journey->links[i].last)
            return journey->links[i].inode;
    return 0;
}

static void observe_refusal(const struct step *step)
{
    if (may_be_fallback) {
        refusal.rule |= step->logged;
        refusal.uncertain |= !(prediction.notes & BIT(FALLBACK));
        return;
    }
    refusal.rule = step->logged;
    refusal.named = named_link(&journeys[0]);
    refusal.uncertain = journeys[0].inherited || journeys[1].inherited;
    if (named_link(&journeys[1]) && handed_on(&journeys[1])) {
        refusal.named = named_link(&journeys[1]);
        refusal.uncertain |= journeys[0].limit != 0;
    }
    for (int i = 0; i < 2; i++)
        memcpy(refusal.links[i], journeys[i].links, sizeof journeys[i].links);
    /* `appeared` objects to what has the name, not to the way there. */
    for (int i = 0; i < MAX_LINKS && step->logged == BIT(APPEARED); i++)
        refusal.links[0][i].objectionable = refusal.links[0][i].last;
}

void model_observe(const struct step *step)
{
    if (step->action == CLOSE && step->first.dirfd >= 0)
        limits[step->first.dirfd] = 0;
    if (step->action != CALL) {
        misses_observe(step, NULL, false);
        return;
    }
    enum family family = step->call->family;
    int flags = opens(family) ? effective_flags(step->flags) : 0;
    bool succeeded = step->guarded.result >= 0;
    misses_observe(step, journeys,
                   succeeded && (family == CREATE || family == TWO_NAMES || (flags & O_CREAT)));
    if (step->logged & (BIT(APPEARED) | AGAINST_CHANGE))
        observe_refusal(step);
    if (!succeeded)
        return;
    observe_handles(step);
    observe_making(step);
    if ((family >= CHANGE && family <= TEMP_DIRECTORY) || (flags & (O_ACCMODE | O_TRUNC)) ||
        journeys->absent)
        refusal.rule = 0;
    refusal.uncertain |= family == CHANGE_HANDLE || (flags & O_CREAT);
}
