/* Follows a path. Each function that returns a bool says whether the journey goes on. */
#include "model.h"

bool trusted(uid_t owner)
{
    return owner == 0 || (owner == self.effective && !(self.set_id && owner == self.real));
}

void journey_judge_swap(struct journey *journey, int rights)
{
    if (journey->rights && RAW(faccessat, journey->dirfd, journey->at, rights) && errno == EACCES)
        journey->objections |= BIT(SWAP);
}

static bool travel(struct journey *journey, char *text, bool ends_path);

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool follow(struct journey *journey, char *text, const struct stat *entry, bool last)
{
    if (journey->link_count == MAX_LINKS)
        return false;
    struct passed_link *link = links_enter(journey, entry);
    link->last = last;
    if (!travel(journey, text, last))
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
        return journey->absent = errno == ENOENT && last && journey->creates;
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
        return follow(journey, text, &entry, last);
    }
    ino_t from = journey->here.st_ino;
    journey->here = entry;
    if (strcmp(name, "..") == 0)
        links_climb(journey, from);
    return S_ISDIR(entry.st_mode) || !(passes_through || journey->needs_directory);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool travel(struct journey *journey, char *text, bool ends_path)
{
    if (text[0] == '/' && !look(AT_FDCWD, strcpy(journey->at, "/"), 0, &journey->here))
        return false;
    bool only_root = !text[strspn(text, "/")];
    if (only_root && ends_path)
        misses_judge(journey, &journey->here);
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
    if (operand->path[0] != '/' && self.hardened)
        links_look_above(journey);
    return travel(journey, strcpy(text, operand->path), true);
}
