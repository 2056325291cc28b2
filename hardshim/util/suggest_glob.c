/* Any user may have chosen these names. One with a control or invisible character gets no glob, so
 * it cannot start a new line. In any other, what a glob or the config file gives a meaning to is
 * escaped.
 */
#include "hardshim/util/suggest_glob.h"

#include "hardshim/util/cli.h"

#include <fnmatch.h>
#include <glob.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* Two globs fit in a line. */
#define GLOB_LIMIT 4000
#define DIGIT "[0-9]"
#define HEX "[0-9a-f]"

bool suggest_is_plain_text(const char *text)
{
    /* Controls, invisible characters and odd blanks. */
    static const uint32_t hidden[][2] = {{0, 0x1f},        {0x7f, 0xa0},     {0xad, 0xad},
                                         {0x61c, 0x61c},   {0x2000, 0x200f}, {0x2028, 0x202f},
                                         {0x205f, 0x206f}, {0xfeff, 0xfeff}, {0xe0000, 0x10ffff}};
    json_t *valid_utf8 = json_string(text);
    bool is_plain = valid_utf8 != NULL;
    json_decref(valid_utf8);
    for (const uint8_t *at = (const uint8_t *)text; is_plain && *at;) {
        int following = (*at >= 0xc0) + (*at >= 0xe0) + (*at >= 0xf0);
        uint32_t code = *at++ & (0x7fU >> following);
        while (following--)
            code = code << 6 | (*at++ & 0x3fU);
        for (size_t i = 0; i < sizeof hidden / sizeof *hidden; i++)
            is_plain &= code < hidden[i][0] || code > hidden[i][1];
    }
    return is_plain;
}

/* A backslash and a last blank are written as sets, since the reader trims a value and takes a
 * backslash before " ->" to keep that blank. */
const char *glob_for_name(const char *name)
{
    char glob[GLOB_LIMIT + sizeof "[ ]"], *end = glob;
    if (*name != '/' || !suggest_is_plain_text(name))
        return NULL;
    for (const char *at = name; *at; at++) {
        if (end - glob > GLOB_LIMIT)
            return NULL;
        if (*at == '\\' || (*at == ' ' && !at[1]))
            end += sprintf(end, "[%c]", *at);
        else
            end += sprintf(end, strchr("*?[]#;\">", *at) ? "\\%c" : "%c", *at);
    }
    return format("%s", glob);
}

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

/* Among links, a wildcard must not let in a second account. Among targets, it must reach neither
 * another owner's files nor from public files to private ones. */
static bool is_alike(const struct stat *a, const struct stat *b, enum side side)
{
    return a->st_uid == b->st_uid && (side == LINK_SIDE || !((a->st_mode ^ b->st_mode) & S_IROTH));
}

static bool all_matches_are_alike(const char *prefix, enum side side)
{
    glob_t found = {0};
    struct stat first = {0}, other;
    int result = glob(prefix, GLOB_NOSORT | GLOB_PERIOD, NULL, &found);
    bool is_safe = result == 0 || result == GLOB_NOMATCH;
    for (size_t i = 0; is_safe && i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        if (matches(".?(.)", basename(path)) || lstat(path, &other) != 0 ||
            (side == LINK_SIDE ? other.st_uid == 0 : S_ISLNK(other.st_mode)))
            continue;
        if (!first.st_mode)
            first = other;
        is_safe = is_alike(&first, &other, side);
    }
    globfree(&found);
    return is_safe;
}

/* Each of a thousand releases asks about the same directory, so the answers are kept. */
bool wildcard_is_safe(const char *prefix, enum side side)
{
    static json_t *answers[2];
    if (strrchr(prefix, '/') == prefix || fnmatch("/home/*", prefix, FNM_PATHNAME) == 0)
        return false;
    if (!answers[side])
        answers[side] = allocated(json_object());
    if (!json_object_get(answers[side], prefix))
        json_object_set_new_nocheck(answers[side], prefix,
                                    json_boolean(all_matches_are_alike(prefix, side)));
    return json_is_true(json_object_get(answers[side], prefix));
}

/* The glob for a component that names a release, or NULL. A bare number is no release unless its
 * directory says so: it may as well be a customer's. */
static const char *release_glob(const char *directory, const char *name)
{
    static const char date_or_version[] =
        "@(20" DIGIT DIGIT "?([-_.])[01]" DIGIT "?([-_.])[0-3]" DIGIT "|+(" DIGIT ")." DIGIT ")*";
    size_t before_digit = strcspn(name, "0123456789");
    if (!name[before_digit] || strpbrk(name, "\\["))
        return NULL;
    if (matches("@(release|version|revision|build|deploy|deployment)?(s)", basename(directory)))
        return "*";
    if (matches(HEX HEX HEX HEX HEX HEX "+(" HEX ")", name) && !matches("+(" DIGIT ")", name))
        return HEX HEX HEX HEX HEX HEX HEX "*";
    if (!matches(date_or_version, name + before_digit))
        return NULL;
    const char *dot = strrchr(name, '.');
    return format("%.*s" DIGIT "*%s", (int)before_digit, name,
                  dot && matches(".+([a-z])", dot) ? dot : "");
}

const char *glob_for_any_release(const char *exact, enum side side, bool *is_pinned)
{
    char result[2 * GLOB_LIMIT], *end = result, *rest = format("%s", exact + 1);
    *end = '\0';
    for (const char *part; (part = strsep(&rest, "/"));) {
        const char *wide = release_glob(result, part);
        char *start = stpcpy(end, "/");
        end = stpcpy(start, wide ? wide : part);
        if (wide && !wildcard_is_safe(result, side)) {
            end = stpcpy(start, part);
            *is_pinned = true;
        }
        if (strlen(result) + (rest ? strlen(rest) : 0) > GLOB_LIMIT)
            return exact;
    }
    return format("%s", result);
}
