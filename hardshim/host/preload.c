/* Every dynamic program reads /etc/ld.so.preload as it starts, so its text changes only by a
 * rename. Our record of what the file was like is written before our first entry and removed after
 * our last, so 'disable' can undo an interrupted command too. */
#include "hardshim/host/preload.h"

#include "hardshim/host/system_mode.h"
#include "hardshim/util/changes.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/files.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define SEPARATORS " \t\n:"

/* What the file was like before our first entry, so that 'disable' can put it back exactly. This
 * cannot be a comment in the file: glibc may read the words of a second comment as libraries. */
#define RECORD "/var/lib/hardshim/preload"
#define RECORD_HEAD "format=1\n"
#define WAS_ABSENT RECORD_HEAD "before=absent\n"
#define WAS_UNTERMINATED RECORD_HEAD "before=no-final-newline\n"
#define WAS_PRESENT RECORD_HEAD "before=present\n"

enum library guard_named_by(const char *entry)
{
    enum library guard = 0;
    while (guard < GUARD_COUNT && strcmp(basename(entry), library_file_name(guard)) != 0)
        guard++;
    return guard;
}

bool names_a_guard(const char *entry)
{
    return guard_named_by(format("%.*s", (int)strcspn(entry, "\r"), entry)) != GUARD_COUNT;
}

/* The length of the entry or comment that starts at `at`. */
static size_t token_length(const char *at)
{
    if (*at == '#')
        return strcspn(at, "\n");
    return strcspn(at, SEPARATORS "#");
}

const char **preload_list_entries(const char *text)
{
    const char *at = text ? text : "";
    const char **entries = (const char **)keep(calloc(strlen(at) + 1, sizeof *entries));
    for (const char **next = entries; *(at += strspn(at, SEPARATORS)); at += token_length(at))
        if (*at != '#')
            *next++ = format("%.*s", (int)token_length(at), at);
    return entries;
}

/* Cuts out an entry, with its line if it stands alone, or else with one separator. */
static char *cut(const char *text, char *start, char *end)
{
    bool starts_line = start == text || start[-1] == '\n';
    if (*end && *end != '#' && (starts_line || *end != '\n'))
        end++;
    else if (!starts_line && *end != '#')
        start--;
    return memmove(start, end, strlen(end) + 1);
}

static char *without_guards(const char *old)
{
    char *text = format("%s", old ? old : "");
    for (char *at = text; *(at += strspn(at, SEPARATORS));) {
        char *end = at + token_length(at);
        bool is_guard = *at != '#' && names_a_guard(format("%.*s", (int)(end - at), at));
        at = is_guard ? cut(text, at, end) : end;
    }
    return text;
}

/* Its entries that name a guard, each after a space. */
static const char *guards_in(const char *text)
{
    char *list = keep(calloc(text ? strlen(text) + 2 : 1, 1)), *end = list;
    for (const char **entry = preload_list_entries(text); *entry; entry++)
        if (names_a_guard(*entry))
            end = stpcpy(stpcpy(end, " "), *entry);
    return list;
}

static bool is_unterminated(const char *text)
{
    return *text && text[strlen(text) - 1] != '\n';
}

const char *preload_list_with(const char *libraries)
{
    const char *old = file_read(PRELOAD_FILE), *others = without_guards(old);
    if (strcmp(guards_in(old), format(" %s", libraries)) == 0)
        return old;
    char *lines = format("%s\n", libraries);
    for (char *space; (space = strchr(lines, ' '));)
        *space = '\n';
    return format("%s%s%s", others, is_unterminated(others) ? "\n" : "", lines);
}

static const char *record_for(const char *old)
{
    bool is_our_mount_point = old && !*old && access(MODE_MOUNT_POINT, F_OK) == 0;
    if (!old || is_our_mount_point)
        return WAS_ABSENT;
    return is_unterminated(old) ? WAS_UNTERMINATED : WAS_PRESENT;
}

/* A record that is lost, or of another format, costs at most an empty file or a newline. */
static bool record_is(const char *text)
{
    return access(RECORD, R_OK) == 0 && strcmp(file_read(RECORD), text) == 0;
}

/* Whether we created the file and nothing is left in it, as after the recovery command. */
static bool is_ours_and_empty(const char *text)
{
    struct stat status;
    return text && !*text && record_is(WAS_ABSENT) && lstat(PRELOAD_FILE, &status) == 0 &&
           S_ISREG(status.st_mode);
}

/* SELinux labels a new file by its name, and many services may not read one with the label of a
 * draft. So the file is first made empty, under its real name, and the draft copies its label. The
 * draft would also copy an ACL inherited from /etc, in this run or in an interrupted one. */
static void create_if_missing(void)
{
    int fd = open(PRELOAD_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd >= 0)
        close(fd);
    if (is_ours_and_empty(file_read(PRELOAD_FILE)))
        reset_permissions(PRELOAD_FILE, 0644);
}

void preload_enable(const char *libraries)
{
    const char *old = file_read(PRELOAD_FILE);
    if (!*guards_in(old) && !is_ours_and_empty(old))
        file_replace(RECORD, record_for(old));
    if (!dry_run)
        create_if_missing();
    if (file_update(PRELOAD_FILE, preload_list_with(libraries)))
        report_change("enabled in " PRELOAD_FILE ": %s", libraries);
    else
        report("already enabled in " PRELOAD_FILE);
}

bool preload_disable(void)
{
    const char *old = file_read(PRELOAD_FILE);
    char *text = without_guards(old);
    bool had_ours = *guards_in(old);
    if (had_ours && record_is(WAS_UNTERMINATED) && *text && !is_unterminated(text))
        text[strlen(text) - 1] = '\0';
    if (is_ours_and_empty(text))
        file_remove(PRELOAD_FILE);
    else if (old)
        file_update(PRELOAD_FILE, text);
    if (had_ours) {
        report_change("disabled in " PRELOAD_FILE);
        report("running programs keep the guards until they restart");
    }
    file_remove(RECORD);
    return had_ours;
}
