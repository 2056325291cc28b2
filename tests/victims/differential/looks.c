/* What the program's own looks found, and the names that it got by resolving unfair links. */
#include "model.h"

static struct look {
    int dirfd; /* 0 for an absolute name, and -1 once the look no longer counts */
    bool is_link, followed;
    ino_t file;
    uid_t owner;
    off_t size;
    char path[PATH_SIZE];
} looks[MAX_STEPS];
static struct resolved {
    char path[PATH_SIZE];
    struct restriction restriction;
} resolved[MAX_STEPS];
static size_t look_count, count_at_refusal, resolved_count;

static struct look look_at(const struct operand *operand, size_t length)
{
    const char *path = operand->path;
    struct look name = {.dirfd = path[0] == '/' ? 0 : operand->dirfd};
    while (length > 1 && path[length - 1] == '/')
        length--;
    for (; length > 2 && strncmp(path, "./", 2) == 0; length -= 2)
        path += 2;
    memcpy(name.path, path, length);
    return name;
}

static bool is_same_name(const struct look *one, const struct look *other)
{
    return one->dirfd == other->dirfd && strcmp(one->path, other->path) == 0;
}

bool looks_found(ino_t file)
{
    for (size_t i = 0; i < look_count; i++)
        if (looks[i].file == file && !looks[i].is_link)
            return true;
    return false;
}

void looks_note_refusal(void)
{
    count_at_refusal = look_count;
}

enum recall looks_recall(const struct operand *operand, size_t length,
                         const struct passed_link *link, ino_t target)
{
    struct look name = look_at(operand, length);
    bool found = false, changed = false, looked_again[2] = {false, false};
    for (const struct look *one = looks + look_count; one-- > looks;) {
        if (!is_same_name(one, &name)) {
            if (found && name.dirfd > 0)
                break;
            continue;
        }
        found = true;
        if (one >= looks + count_at_refusal)
            looked_again[one->followed] = true;
        else if (looked_again[one->followed])
            continue;
        if (one->followed && target == (ino_t)-1)
            target = one->file;
        if (one->followed)
            changed |= one->file != target;
        else
            changed |= !one->is_link || one->owner != link->owner || one->size != link->size;
    }
    return changed ? CHANGED : found ? AS_FOUND : NOT_LOOKED_AT;
}

/* With `climb`, takes ".." out too. Returns the number of components. */
static int tidy(char *out, const char *path, bool climb)
{
    char copy[2 * PATH_SIZE], *rest = strcpy(copy, path);
    int count = 0;
    out[0] = '\0';
    for (char *part; (part = strsep(&rest, "/"));) {
        if (climb && strcmp(part, "..") == 0) {
            *(out[0] ? strrchr(out, '/') : out) = '\0';
        } else if (part[0] && strcmp(part, ".") != 0) {
            strcat(strcat(out, "/"), part);
            count++;
        }
    }
    return count;
}

enum recall looks_recall_inner(const struct journey *journey, const char *name,
                               const struct passed_link *link)
{
    struct spelling directory;
    char path[2 * PATH_SIZE];
    spell(&directory, journey->dirfd, journey->at[0] ? journey->at : "/", false);
    tidy(path, directory.absolute, true);
    struct operand operand = {.dirfd = AT_FDCWD};
    if (strlen(path) + strlen(name) + 1 >= PATH_SIZE)
        return NOT_LOOKED_AT;
    strcpy(operand.path, strcat(strcat(path, "/"), name));
    return looks_recall(&operand, strlen(path), link, (ino_t)-1);
}

int resolved_name_in(const char *path, struct restriction *restriction)
{
    char whole[2 * PATH_SIZE], name[2 * PATH_SIZE];
    int longest = 0;
    tidy(whole, path, false);
    for (const struct resolved *one = resolved; one < resolved + resolved_count; one++) {
        int count = tidy(name, one->path, false);
        size_t length = strlen(name);
        if (path[0] != '/' || !count || count < longest || strncmp(whole, name, length) != 0 ||
            (whole[length] && whole[length] != '/'))
            continue;
        *restriction =
            count > longest ? one->restriction : restriction_join(one->restriction, *restriction);
        longest = count;
    }
    return longest;
}

/* A result that the program could have had with no link is not the link's doing. */
static void note_resolved(const struct step *step, const struct journey *journey)
{
    struct spelling given;
    char plain[2 * PATH_SIZE];
    spell(&given, AT_FDCWD, step->first.path, false);
    tidy(plain, given.absolute, true);
    unsigned reasons =
        (journey->limit | journey->contents_only) & (BIT(FOREIGN_LINK) | BIT(CALLERS_LINK));
    if (!reasons || strcmp(plain, step->picked) == 0)
        return;
    strcpy(resolved[resolved_count].path, step->picked);
    resolved[resolved_count++].restriction = (struct restriction){reasons, journey->owner};
}

void looks_observe(const struct step *step, const struct journey *journey)
{
    enum family family = step->call->family;
    const char *function = step->call->name;
    struct look name = look_at(&step->first, strlen(step->first.path));
    struct look second = look_at(&step->second, strlen(step->second.path));
    if (family == RESOLVE)
        note_resolved(step, journey);
    if (family == PROBE && has_path(&step->first) && strstr(function, "stat")) {
        name.file = journey->here.st_ino;
        name.is_link = S_ISLNK(journey->here.st_mode);
        name.followed = !name.is_link && (journey->follows || journey->trailing_slash ||
                                          strcmp(step->first.path, "/") == 0);
        name.owner = journey->here.st_uid;
        name.size = journey->here.st_size;
        looks[look_count++] = name;
    }
    bool moved = family == CHANGE_DIRECTORY || family == ENTER_HANDLE;
    bool replaced = family == TWO_NAMES || strstr(function, "symlink");
    for (struct look *one = looks; one < looks + look_count; one++)
        if ((moved && one->dirfd == AT_FDCWD) || (replaced && is_same_name(one, &name)) ||
            (family == OPEN && one->dirfd == step->guarded.result) ||
            (exchanges(step) && is_same_name(one, &second)))
            one->dirfd = -1;
}
