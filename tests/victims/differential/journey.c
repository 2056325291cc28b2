/* Follows a path. Each function that returns a bool says whether the journey goes on. */
#include "model.h"

bool trusted(uid_t owner)
{
    return owner == 0 || (owner == self.effective && !(self.set_id && owner == self.real));
}

bool exposed(const struct stat *directory)
{
    return !trusted(directory->st_uid) || (directory->st_mode & (S_IWGRP | S_IWOTH));
}

/* Call in the directory that holds the last component. */
static void stand_in_last_directory(struct journey *journey)
{
    journey->in_exposed_directory = exposed(&journey->here);
    if (journey->in_exposed_directory)
        links_look_above(journey);
}

void journey_judge_swap(struct journey *journey, int rights)
{
    if (journey->rights && RAW(faccessat, journey->dirfd, journey->at, rights) && errno == EACCES)
        journey->objections |= BIT(SWAP);
}

static bool travel(struct journey *journey, char *text, bool ends_path, const struct operand *own);

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool follow(struct journey *journey, const char *name, char *text, const struct stat *entry,
                   bool last)
{
    if (journey->link_count == MAX_LINKS)
        return false;
    struct passed_link *link = links_enter(journey, entry);
    link->last = last;
    link->was_other_file = looks_recall_inner(journey, name, link) == CHANGED;
    if (!travel(journey, text, last, NULL))
        return false;
    links_arrive(journey, link);
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool visit(struct journey *journey, const char *name, bool last)
{
    journey_judge_swap(journey, X_OK);
    if (last && journey->creates && journey->trailing_slash && name[0] != '.')
        return false;
    struct stat entry;
    char *end = strchr(journey->at, '\0');
    require(end + PATH_SIZE < journey->at + sizeof journey->at, "the model's path is too long");
    strcpy(stpcpy(end, "/"), name);
    if (last && journey->creates)
        misses_note_creation(journey);
    if (!look(journey->dirfd, journey->at, AT_SYMLINK_NOFOLLOW, &entry)) {
        *end = '\0';
        journey->absent = errno == ENOENT && last && journey->creates;
        if (journey->absent)
            stand_in_last_directory(journey);
        return journey->absent;
    }
    if (last)
        misses_judge(journey, &entry);
    if (name[0] != '.')
        links_meet_entry(journey, &journey->here, &entry);
    bool passes_through = !last || journey->trailing_slash;
    if (S_ISLNK(entry.st_mode) && (passes_through || journey->follows)) {
        char text[PATH_SIZE] = "";
        require(readlinkat(journey->dirfd, journey->at, text, sizeof text - 1) > 0, "readlink");
        *end = '\0';
        return follow(journey, name, text, &entry, last);
    }
    if (last) {
        *end = '\0';
        stand_in_last_directory(journey);
        *end = '/';
    }
    ino_t from = journey->here.st_ino;
    journey->here = entry;
    if (!last || !journey->judged_in_parent)
        links_reach(journey, strcmp(name, "..") == 0 ? from : 0);
    return S_ISDIR(entry.st_mode) || !(passes_through || journey->needs_directory);
}

/* Call when the program's own path is resolved up to `length`, with the links that this took. */
static void compare_with_looks(struct journey *journey, const struct operand *operand,
                               size_t length, struct passed_link *first)
{
    struct passed_link *end = journey->links + FIRST_REAL_LINK + journey->link_count;
    ino_t target = journey->absent ? 0 : journey->here.st_ino;
    enum recall recall = first < end ? looks_recall(operand, length, first, target) : NOT_LOOKED_AT;
    for (struct passed_link *inner = first + 1; inner < end && recall != NOT_LOOKED_AT; inner++)
        if (inner->was_other_file && !trusted(inner->owner))
            recall = CHANGED;
    if (recall == CHANGED)
        for (struct passed_link *link = first; link < end; link++)
            link->swapped = !trusted(link->owner);
}

/* `own` is the program's operand if `text` is its path, and NULL for the text of a link. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool travel(struct journey *journey, char *text, bool ends_path, const struct operand *own)
{
    const char *start = text;
    struct restriction behind_name = {0};
    int until_name = own && !journey->is_resolving ? resolved_name_in(text, &behind_name) : 0;
    if (until_name)
        links_stand_in(journey, BEHIND_NAME, behind_name);
    journey->from_root |= text[0] == '/';
    if (text[0] == '/' && !look(AT_FDCWD, strcpy(journey->at, "/"), 0, &journey->here))
        return false;
    bool only_root = !text[strspn(text, "/")];
    if (only_root && ends_path) {
        misses_judge(journey, &journey->here);
        stand_in_last_directory(journey);
    }
    if (only_root)
        links_reach(journey, 0);
    for (char *name; (name = strsep(&text, "/"));) {
        bool last = ends_path && (!text || !text[strspn(text, "/")]);
        struct passed_link *first = journey->links + FIRST_REAL_LINK + journey->link_count;
        if (!name[0])
            continue;
        journey->trailing_slash |= last && text;
        if (last && journey->stops_at_parent)
            stand_in_last_directory(journey);
        else if (!visit(journey, name, last))
            return false;
        if (own)
            compare_with_looks(journey, own, (size_t)(strchr(name, '\0') - start), first);
        if (strcmp(name, ".") != 0 && --until_name == 0 && !(last && journey->judged_in_parent))
            links_arrive(journey, &journey->links[BEHIND_NAME]);
    }
    return true;
}

bool has_path(const struct operand *operand)
{
    return operand->pointer == GOOD && operand->path[0];
}

bool journey_make(struct journey *journey, const struct operand *operand)
{
    char text[PATH_SIZE];
    journey->dirfd = operand->dirfd;
    strcpy(journey->at, ".");
    if (!has_path(operand))
        return false;
    if (operand->path[0] != '/' &&
        !(look(operand->dirfd, "", 0, &journey->here) && S_ISDIR(journey->here.st_mode)))
        return false;
    bool arrived = travel(journey, strcpy(text, operand->path), true, operand);
    links_conclude(journey);
    return arrived;
}
