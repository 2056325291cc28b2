/* What each call asks of the places that its paths lead to, and the restrictions on handles. */
#include "model.h"

#define AGAINST_CHANGE (BIT(FOREIGN_LINK) | BIT(CALLERS_LINK) | BIT(OWN_LINK) | BIT(SWAP))

static bool is_marked[FIRST_FD + MAX_STEPS];
static struct restriction working_directory;

/* The call in hand. */
static struct prediction prediction;
static struct journey journeys[2];
static bool may_be_fallback;

/* The last refusal, until something is changed. */
static struct refusal {
    unsigned rule;
    ino_t named;
    ino_t destination; /* of a rename whose old name may have been the one refused */
    bool uncertain;    /* which link it was about, or whether it still counts */
    struct passed_link links[2][MAX_LINKS + 2];
} refusal;

/* As the manual says, the restricted descriptors on one file share their restrictions. One that an
 * O_PATH descriptor cannot carry holds for every such descriptor on the file. */
static struct restricted_file {
    ino_t file;
    struct restriction restriction;
    bool by_path_handle;
} restricted_files[MAX_STEPS];
static size_t restricted_file_count;

static bool is_path_handle(int handle)
{
    int flags = fcntl(handle, F_GETFL);
    return flags >= 0 && (flags & O_PATH);
}

static struct restriction restriction_of(int handle)
{
    struct restriction joined = {0};
    if (handle < 0)
        return handle == AT_FDCWD ? working_directory : joined;
    bool applies = is_marked[handle];
    for (size_t i = 0; i < restricted_file_count; i++) {
        if (restricted_files[i].file != inode_at(handle, "", 0))
            continue;
        joined = restriction_join(joined, restricted_files[i].restriction);
        applies |= restricted_files[i].by_path_handle && is_path_handle(handle);
    }
    return applies ? joined : (struct restriction){0};
}

static void start_from(struct journey *journey, int handle)
{
    struct restriction restriction = restriction_of(handle);
    journey->inherited = restriction.reasons;
    if (journey->inherited) {
        links_stand_in(journey, BEHIND_HANDLE, restriction);
        journey->notes |= BIT(handle == AT_FDCWD ? RESTRICTED_DIRECTORY : RESTRICTED_DESCRIPTOR);
    }
}

/* Returns whether the path leads anywhere. If not, the call fails by itself. */
static bool set_out(struct journey *journey, const struct operand *operand)
{
    if (operand->path[0] != '/')
        start_from(journey, operand->dirfd);
    return journey_make(journey, operand);
}

static unsigned against_use(const struct journey *journey)
{
    return journey->limit |
           (journey->squatted && journey->in_exposed_directory ? BIT(SQUATTER) : 0);
}

/* The restriction of a handle on where the journey has led. */
static unsigned handed_on(const struct journey *journey)
{
    return journey->limit | journey->contents_only;
}

/* The link of a set-id program's caller serves for what the caller could do. The model knows only
 * that this takes owning the place, or the right to write it. */
static void object(struct journey *journey, unsigned limit, unsigned rules)
{
    limit &= rules;
    /* `swap` judges such a link as `foreign-link` does. */
    unsigned callers = BIT(CALLERS_LINK) | (limit & BIT(CALLERS_LINK) ? BIT(SWAP) : 0);
    prediction.must |= limit & ~callers;
    prediction.may |= limit & BIT(SWAP);
    if (!(limit & BIT(CALLERS_LINK)))
        return;
    journey->notes |= BIT(CALLERS_LINK);
    if (journey->here.st_uid == self.real ||
        account_may(self.real, journey->dirfd, journey->at, W_OK))
        prediction.may |= BIT(FOREIGN_LINK);
    else
        prediction.must |= BIT(FOREIGN_LINK);
}

static bool resolved_what_cannot_be_walked;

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

static void judge_open(struct journey *journey, int flags, bool writes)
{
    bool makes = journey->absent || (flags & O_TMPFILE) == O_TMPFILE;
    bool exclusive = (flags & O_CREAT) && (flags & O_EXCL);
    bool stopped_by_link = S_ISLNK(journey->here.st_mode) && !(flags & O_PATH);
    if (!makes && (S_ISDIR(journey->here.st_mode) || exclusive || stopped_by_link))
        return;
    if (flags & O_PATH) {
        alter(journey);
        return;
    }
    object(journey, against_use(journey), makes || writes ? ~0U : 0);
    if (!makes && (flags & O_ACCMODE) != O_WRONLY)
        prediction.must |= links_judge_read(journey);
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
        journey->uncertain = is_missed_but_for_dots(*operand) || misses_may_be_at(operand);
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
    prediction.restricts_path_handle = (flags & O_PATH) && journey->limit;
    prediction.may |= journey->uncertain ? BIT(APPEARED) : 0;
    prediction.must |= journey->objections & ~(prediction.may & BIT(APPEARED));
    struct stat target;
    prediction.blocks = !(flags & (O_NONBLOCK | O_PATH)) &&
                        look(operand->dirfd, operand->path, 0, &target) && S_ISFIFO(target.st_mode);
}

/* A plain file that is open for writing may be given times, and a mode with no set-id bit. */
static void predict_handle_change(struct journey *journey, const struct step *step, int handle)
{
    const char *function = step->call->name;
    journey->dirfd = handle;
    start_from(journey, handle);
    links_conclude(journey);
    if (!look(handle, "", 0, &journey->here))
        return;
    bool is_mild = strstr(function, "time") ||
                   (strstr(function, "chmod") && !(step->mode & (S_ISUID | S_ISGID)));
    bool is_allowed =
        is_mild && S_ISREG(journey->here.st_mode) && (fcntl(handle, F_GETFL) & O_ACCMODE);
    journey->notes |= is_allowed && journey->limit ? BIT(OPEN_FOR_WRITING) : 0;
    object(journey, journey->limit, is_allowed ? BIT(OWN_LINK) : AGAINST_CHANGE);
}

static void predict_change(struct journey *journey, const struct step *step,
                           const struct operand *operand, bool follows)
{
    const char *slash = strrchr(operand->path, '/'), *last = slash ? slash + 1 : operand->path;
    journey->follows = follows;
    journey->judged_in_parent =
        !follows && *last && strcmp(last, "..") != 0 && !strstr(step->call->name, "xattr");
    bool empty =
        operand->pointer == NULL_POINTER || (operand->pointer == GOOD && !operand->path[0]);
    if (empty && (step->flags & AT_EMPTY_PATH))
        predict_handle_change(journey, step, operand->dirfd);
    if (empty || !set_out(journey, operand))
        return;
    if (strstr(step->call->name, "truncate"))
        object(journey, against_use(journey), ~0U);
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
    for (int i = 0; i < 2 * (MAX_LINKS + 2) && refusal.rule; i++) {
        const struct passed_link *link = &refusal.links[i % 2][i / 2];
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
    /* An old name that ends in a slash or ".." can never be linked. The guard judges the directory
     * that holds it, and may object first. */
    if (!renames && has_path(&step->second) &&
        (journeys[1].trailing_slash || strcmp(basename(step->second.path), "..") == 0))
        prediction.may |= AGAINST_CHANGE;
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
    if (opens(family) && has_path(operand))
        predict_open(step, effective_flags(step->flags));
    /* With a flag that the guard does not know, an empty path may open the descriptor's file. */
    if (family == OPEN && !has_path(operand) && (step->flags & UNKNOWN_FLAG))
        prediction.may |= AGAINST_CHANGE | BIT(SQUATTER);
    if (family == CHANGE)
        predict_change(journeys, step, operand, !(step->flags & AT_SYMLINK_NOFOLLOW));
    if (family == CHANGE_HANDLE)
        predict_handle_change(journeys, step, operand->dirfd);
    if (family == CHANGE_DIRECTORY || family == PROBE || family == ACCESS) {
        journeys->follows = !(step->flags & AT_SYMLINK_NOFOLLOW);
        set_out(journeys, operand);
    }
    if (family == RESOLVE) {
        journeys->follows = journeys->is_resolving = true;
        errno = 0;
        resolved_what_cannot_be_walked |= !journey_make(journeys, operand) && errno == EACCES;
    }
    /* realpath takes ".." out of a directory that the kernel would not let us search. */
    if (resolved_what_cannot_be_walked)
        prediction.may |= BIT(FOREIGN_LINK);
    if (family == CREATE || family == TEMP_FILE || family == TEMP_DIRECTORY || family == REMOVE)
        predict_name(journeys, operand, family == REMOVE ? NEEDS_ENTRY : NEEDS_NO_ENTRY);
    if (family == TWO_NAMES)
        predict_two_names(step);
    if (refusal.rule && refusal.destination && refusal.destination == journeys->here.st_ino &&
        (opens(family) || strstr(step->call->name, "truncate"))) {
        may_be_fallback = true;
        prediction.may |= refusal.rule;
    }
    if (family != PROBE && family != ACCESS && family != RESOLVE)
        prediction.notes |= journeys[0].notes | journeys[1].notes;
    return prediction;
}

static void observe_handles(const struct step *step)
{
    enum family family = step->call->family;
    int fd = (int)step->guarded.result;
    struct restriction restriction = {handed_on(journeys), journeys->owner};
    /* A set-id program may finish a file that its caller could have created. */
    if ((restriction.reasons & BIT(CALLERS_LINK)) && restriction.owner == self.real &&
        (journeys->absent || family == TEMP_FILE ||
         (family == OPEN && (effective_flags(step->flags) & O_TMPFILE) == O_TMPFILE)))
        restriction.reasons = 0;
    if (family == DUPLICATE)
        is_marked[fd] = is_marked[step->first.dirfd];
    if (family == OPEN || family == TEMP_FILE)
        is_marked[fd] = restriction.reasons;
    if ((opens(family) || family == TEMP_FILE) && restriction.reasons) {
        bool is_open = family == OPEN || family == TEMP_FILE;
        ino_t file =
            is_open ? inode_at(fd, "", 0) : inode_at(step->first.dirfd, step->first.path, 0);
        restricted_files[restricted_file_count++] =
            (struct restricted_file){file, restriction, is_open && is_path_handle(fd)};
    }
    if (family == CHANGE_DIRECTORY)
        working_directory = restriction;
    if (family == ENTER_HANDLE)
        working_directory = restriction_of(step->first.dirfd);
}

static bool has_watched_link(struct journey *journey)
{
    EACH_LINK(link, journey)
    if (link->foreign || link->own || link->squatters)
        return true;
    return false;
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
        links_note_own(&step->first, made.st_ino);
    bool follows = !(step->flags & AT_SYMLINK_NOFOLLOW) || journeys->trailing_slash;
    if (family == CHANGE && follows && has_path(&step->first))
        made = *changed;
    if (S_ISDIR(made.st_mode) && !has_watched_link(journeys))
        links_note_directory(made.st_ino);
}

/* The link that is the path's own last component, if that was followed; or 0. */
static ino_t named_link(const struct journey *journey)
{
    for (int i = FIRST_REAL_LINK; i < FIRST_REAL_LINK + journey->link_count; i++)
        if (journey->links[i].last)
            return journey->links[i].inode;
    return 0;
}

static void observe_refusal(const struct step *step)
{
    if (step->call->family == TWO_NAMES && step->call->name[0] == 'r' && has_path(&step->first))
        refusal.destination = inode_at(step->first.dirfd, step->first.path, 0);
    if (may_be_fallback) {
        refusal.rule |= step->logged;
        refusal.uncertain |= !(prediction.notes & BIT(FALLBACK));
        return;
    }
    refusal.rule = step->logged;
    refusal.named = named_link(&journeys[0]);
    refusal.uncertain = !prediction.must || journeys[0].inherited || journeys[1].inherited ||
                        ((journeys[0].notes | journeys[1].notes) & BIT(RESOLVED_NAME));
    if (named_link(&journeys[1]) && handed_on(&journeys[1])) {
        refusal.named = named_link(&journeys[1]);
        refusal.uncertain |= journeys[0].limit != 0;
    }
    for (int i = 0; i < 2; i++)
        memcpy(refusal.links[i], journeys[i].links, sizeof journeys[i].links);
    /* `appeared` objects to what has the name, not to the way there. */
    for (int i = 0; i < MAX_LINKS + 2 && step->logged == BIT(APPEARED); i++)
        refusal.links[0][i].objectionable = refusal.links[0][i].last;
}

void model_observe(const struct step *step)
{
    if (step->action == CLOSE && step->first.dirfd >= 0)
        is_marked[step->first.dirfd] = false;
    if (step->action != CALL) {
        misses_observe(step, NULL, false);
        return;
    }
    enum family family = step->call->family;
    int flags = opens(family) ? effective_flags(step->flags) : 0;
    bool succeeded = step->guarded.result >= 0;
    misses_observe(step, journeys,
                   succeeded && (family == CREATE || family == TWO_NAMES || (flags & O_CREAT)));
    bool changes = !opens(family) || (flags & (O_ACCMODE | O_TRUNC | O_PATH)) || journeys->absent;
    bool swap_refused_change = (step->logged & BIT(SWAP) & ~journeys->objections) && changes;
    if ((step->logged & ~BIT(SWAP) & (BIT(APPEARED) | AGAINST_CHANGE)) || swap_refused_change)
        observe_refusal(step);
    if (step->logged & BIT(SWAP))
        looks_note_refusal();
    if (!succeeded)
        return;
    observe_handles(step);
    looks_observe(step, journeys);
    observe_making(step);
    if ((family >= CHANGE && family <= TEMP_DIRECTORY) || (flags & (O_ACCMODE | O_TRUNC)) ||
        journeys->absent)
        refusal.rule = 0;
    refusal.uncertain |= family == CHANGE_HANDLE || (flags & O_CREAT);
}
