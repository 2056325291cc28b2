/* - A glob matches the one name that it was made from, or is not written at all.
 * - A name stands in a comment only as such a glob, or through quoted().
 * - What looks like an attack is commented out.
 */
#include "hardshim/util/suggest.h"

#include "common/config/reader.h"
#include "hardshim/util/cli.h"

#include <jansson.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* Two globs fit in a line, and the text in a file with room for the user's own settings. */
#define GLOB_LIMIT 4000
#define TEXT_LIMIT (CONFIG_SIZE_LIMIT * 3 / 4)
#define UNWRITABLE "a name cannot be written in the file"

struct suggestion {
    const char *setting, *text;
    bool is_active, has_section, is_chosen;
};

/* The length of the UTF-8 character at `at`, or 0 if it is a control, invisible or an odd blank. */
static size_t visible_length(const char *at)
{
    static const uint32_t hidden[][2] = {{0, 0x1f},        {0x7f, 0xa0},     {0xad, 0xad},
                                         {0x61c, 0x61c},   {0x2000, 0x200f}, {0x2028, 0x202f},
                                         {0x205f, 0x206f}, {0xfeff, 0xfeff}, {0xe0000, 0x10ffff}};
    uint32_t code = (unsigned char)*at;
    size_t length = 1;
    if (code >= 0x80) {
        length = 2 + (code >= 0xe0) + (code >= 0xf0);
        json_t *valid = strnlen(at, length) == length ? json_stringn(at, length) : NULL;
        if (!valid)
            return 0;
        json_decref(valid);
        code &= 0x7fU >> length;
        for (size_t i = 1; i < length; i++)
            code = code << 6 | ((unsigned char)at[i] & 0x3fU);
    }
    for (size_t i = 0; i < sizeof hidden / sizeof *hidden; i++)
        if (hidden[i][0] <= code && code <= hidden[i][1])
            return 0;
    return length;
}

bool suggest_is_plain_text(const char *text)
{
    for (size_t length; *text && (length = visible_length(text));)
        text += length;
    return !*text;
}

/* The glob that matches only `name`, or NULL. A backslash and a last blank are written as sets,
 * since the reader trims a value and takes a backslash before " ->" to keep that blank. */
static const char *literal_glob(const char *name)
{
    char glob[GLOB_LIMIT + 5], *end = glob;
    if (*name != '/')
        return NULL;
    for (const char *at = name; *at;) {
        size_t length = visible_length(at);
        if (!length || end - glob > GLOB_LIMIT)
            return NULL;
        bool as_set = *at == '\\' || (*at == ' ' && !at[1]);
        if (as_set)
            *end++ = '[';
        else if (strchr("*?[]#;\">", *at))
            *end++ = '\\';
        end = mempcpy(end, at, length);
        at += length;
        if (as_set)
            *end++ = ']';
    }
    return format("%.*s", (int)(end - glob), glob);
}

static bool is_at_or_below(const char *name, const char *directory)
{
    size_t length = strlen(directory);
    return strncmp(name, directory, length) == 0 && (!name[length] || name[length] == '/');
}

/* The other checks go by spelling, so they hold only for a name without detours. */
static bool is_resolved(const char *name)
{
    char *ended = format("%s/", name);
    return strcmp(name, "/") == 0 ||
           !(strstr(ended, "//") || strstr(ended, "/./") || strstr(ended, "/../"));
}

static bool is_sensitive(const char *name)
{
    static const char *const places[] = {"/bin",
                                         "/boot",
                                         "/dev",
                                         "/efi",
                                         "/etc",
                                         "/lib",
                                         "/lib32",
                                         "/lib64",
                                         "/libx32",
                                         "/proc",
                                         "/root",
                                         "/run/systemd",
                                         "/run/udev",
                                         "/run/user",
                                         "/sbin",
                                         "/sys",
                                         "/usr",
                                         "/var/lib/dpkg",
                                         "/var/lib/hardshim",
                                         "/var/lib/rpm",
                                         "/var/spool/anacron",
                                         "/var/spool/at",
                                         "/var/spool/cron"};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        if (is_at_or_below(name, places[i]) || is_at_or_below(places[i], name))
            return true;
    const char *last = strrchr(name, '/');
    bool is_top_directory = last == name || strcmp(name, "/var/log") == 0;
    bool is_home = is_at_or_below(name, "/home") && last == name + strlen("/home");
    bool is_dot_file = strstr(name, "/."); /* .ssh, .profile and their like */
    return is_top_directory || is_home || is_dot_file;
}

static bool is_world_writable(const struct stat *directory)
{
    return directory->st_mode & S_IWOTH;
}

static bool is_not_roots_alone(const struct stat *directory)
{
    return directory->st_uid != 0 || (directory->st_mode & (S_IWGRP | S_IWOTH));
}

static bool lies_below(const char *name, bool (*is_such)(const struct stat *directory))
{
    char *path = format("%s", name);
    for (char *slash; (slash = strrchr(path, '/'));) {
        struct stat directory;
        *slash = '\0';
        if (stat(*path ? path : "/", &directory) == 0 && is_such(&directory))
            return true;
    }
    return false;
}

static bool is_program(const char *name)
{
    struct stat file;
    return stat(name, &file) == 0 && S_ISREG(file.st_mode) &&
           (file.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH));
}

static bool is_in_another_home(const char *link, const char *target)
{
    static const char homes[] = "/home/";
    if (strncmp(target, homes, strlen(homes)) != 0)
        return false;
    size_t length = strlen(homes) + strcspn(target + strlen(homes), "/");
    return !is_at_or_below(link, format("%.*s", (int)length, target));
}

static const char *doubt_about_link(const char *link, const char *target)
{
    if (!is_resolved(link) || !is_resolved(target))
        return "a name is not in its resolved form";
    if (is_sensitive(target))
        return "the link leads to a sensitive place, as in an attack";
    if (is_program(target) || is_in_another_home(link, target))
        return "the link leads to a program or into another account's home, as in an attack";
    if (lies_below(link, is_world_writable))
        return "the link lies below a world-writable directory, where anyone can plant one";
    return NULL;
}

static const char *doubt_about_path(const char *path)
{
    if (!is_resolved(path))
        return "the name is not in its resolved form";
    if (is_sensitive(path))
        return "the path is in a sensitive place, as in an attack";
    if (lies_below(path, is_not_roots_alone))
        return "another account could put a link to anywhere on this path";
    return NULL;
}

static void add(struct suggestions *list, struct suggestion item)
{
    bool is_full = (list->count & (list->count - 1)) == 0;
    if (is_full)
        list->items = allocated(reallocarray(list->items, 2 * list->count + 1, sizeof item));
    list->items[list->count++] = item;
}

/* `header` may be NULL. */
static void add_setting(struct suggestions *list, const char *origin, const char *header,
                        const char *line, const char *doubt)
{
    const char *mark = doubt ? "# " : "";
    struct suggestion item = {.setting = line, .is_active = !doubt, .has_section = header != NULL};
    if (header) {
        item.setting = format("%s%s", header, line);
        line = format("%s\n%s%s", header, mark, line);
    }
    if (doubt)
        origin = format("%s\n# Not advised: %s.", origin, doubt);
    item.text = format("# %s\n%s%s\n\n", origin, mark, line);
    add(list, item);
}

void suggest_nothing(struct suggestions *list, const char *origin, const char *name,
                     const char *why)
{
    const char *line = format("No line for %s: %s.", quoted(name), why);
    add(list, (struct suggestion){.setting = line, .text = format("# %s\n# %s\n\n", origin, line)});
}

void suggest_link(struct suggestions *list, const char *origin, const char *link,
                  const char *target, const char *doubt)
{
    const char *from = literal_glob(link), *to = literal_glob(target);
    if (!from || !to) {
        suggest_nothing(list, origin, format("%s -> %s", link, target), UNWRITABLE);
        return;
    }
    const char *danger = doubt_about_link(link, target);
    add_setting(list, origin, NULL, format("raceguard.link = %s -> %s", from, to),
                danger ? danger : doubt);
}

void suggest_allow(struct suggestions *list, const char *origin, const char *program,
                   const char *path, const char *doubt)
{
    const char *section = literal_glob(program), *glob = literal_glob(path);
    if (!section || !glob) {
        suggest_nothing(list, origin, path, UNWRITABLE);
        return;
    }
    add_setting(list, origin, format("[%s]", section), format("raceguard.allow = %s", glob),
                doubt ? doubt : doubt_about_path(path));
}

static int by_text(const void *left, const void *right)
{
    return strcmp(left, right);
}

static void leave(void *setting)
{
    (void)setting;
}

/* Returns how many did not fit. */
static size_t choose(struct suggestions *list)
{
    void *seen = NULL;
    size_t room = TEXT_LIMIT, left_out = 0;
    for (int active = 1; active >= 0; active--) {
        for (size_t i = 0; i < list->count; i++) {
            struct suggestion *item = &list->items[i];
            if (item->is_active != active || tfind(item->setting, &seen, by_text))
                continue;
            allocated(tsearch(item->setting, &seen, by_text));
            item->is_chosen = strlen(item->text) <= room;
            if (item->is_chosen)
                room -= strlen(item->text);
            else
                left_out++;
        }
    }
    tdestroy(seen, leave);
    return left_out;
}

void suggestions_print(struct suggestions *list)
{
    size_t left_out = choose(list);
    if (list->count)
        puts("# Review each line. Those before the first [section] must stay outside any "
             "section.\n");
    else
        puts("# There is nothing to suggest.");
    for (int in_section = 0; in_section <= 1; in_section++)
        for (size_t i = 0; i < list->count; i++)
            if (list->items[i].is_chosen && list->items[i].has_section == in_section)
                fputs(list->items[i].text, stdout);
    if (left_out)
        printf("# Suggestions left out, as a config file has no room for them: %zu\n", left_out);
    free(list->items);
    *list = (struct suggestions){0};
}
