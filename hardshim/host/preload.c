#include "hardshim/host/preload.h"

#include "hardshim/host/system_mode.h"
#include "hardshim/util/changes.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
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

/* Of the entry or comment that starts at `at`. */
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

/* Takes `entry` off a list that has a space before and after each word. */
static bool take_off_list(char *list, const char *entry)
{
    char *found = strstr(list, format(" %s ", entry));
    if (found)
        memset(found + 1, ' ', strlen(entry));
    return found;
}

/* Leaves in `text` only those of our entries that are `wanted`, and in `wanted` only those that
 * `text` lacks. Returns whether it had any of ours. */
static bool prune(char *text, char *wanted)
{
    bool had_ours = false;
    for (char *at = text; *(at += strspn(at, SEPARATORS));) {
        size_t length = token_length(at);
        const char *entry = format("%.*s", (int)length, at);
        bool ours = *at != '#' && names_a_guard(entry);
        had_ours |= ours;
        if (ours && !take_off_list(wanted, entry))
            at = cut(text, at, at + length);
        else
            at += length;
    }
    return had_ours;
}

static bool is_unterminated(const char *text)
{
    return *text && text[strlen(text) - 1] != '\n';
}

static void warn_if_private(void)
{
    struct stat status;
    if (stat(PRELOAD_FILE, &status) == 0 && !(status.st_mode & S_IROTH))
        say("warning: " PRELOAD_FILE " has mode %04o, so programs of users who cannot read it stay "
            "unguarded; run 'chmod 644 " PRELOAD_FILE "'",
            status.st_mode & ALLPERMS);
}

static const char *record_for(const char *old)
{
    bool is_our_mount_point = old && !*old && access(MODE_MOUNT_POINT, F_OK) == 0;
    if (!old || is_our_mount_point)
        return WAS_ABSENT;
    return is_unterminated(old) ? WAS_UNTERMINATED : WAS_PRESENT;
}

/* A command of shell builtins alone that leaves only other people's entries in the file. */
static const char *recovery_command(const char *text)
{
    const char *others = "";
    for (const char **entry = preload_list_entries(text); *entry; entry++)
        if (!names_a_guard(*entry))
            others = format("%s %s", others, shell_word(*entry));
    if (!*others)
        return ": >|" PRELOAD_FILE;
    return format("printf '%%s\\n'%s >|" PRELOAD_FILE, others);
}

void preload_advise_recovery(void)
{
    const char *text = file_read(PRELOAD_FILE);
    report("if a guard's file is ever damaged, no dynamic program will start. To recover, type "
           "this in a root shell that is already open:");
    report("    %s", recovery_command(text));
    report("with no shell open, empty that file from a static busybox, rescue media or the "
           "initramfs (boot with break=bottom); see RECOVERY in hardshim-enable(1)");
}

/* SELinux labels a new file by its name, and many services may not map one that got the label of
 * our draft. So the file is first made empty, under its real name; the draft then copies its label.
 */
static void create_with_label(void)
{
    int fd = dry_run ? -1 : open(PRELOAD_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd >= 0)
        close(fd);
}

/* For a file that had the wrong label already. Without SELinux, restorecon does nothing. */
static void repair_label(void)
{
    char *output;
    const char *argv[] = {"restorecon", dry_run ? "-vn" : "-v", PRELOAD_FILE, NULL};
    int status = access(PRELOAD_FILE, F_OK) == 0 ? run_tool(argv, NULL, &output) : -1;
    if (status == 0 && *output)
        report_change("corrected the SELinux label of " PRELOAD_FILE);
    if (status > 0)
        say("warning: the SELinux label of " PRELOAD_FILE
            " may keep services from loading the guards; "
            "run 'restorecon -v " PRELOAD_FILE "'");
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

const char *preload_list_with(const char *libraries)
{
    const char *old = file_read(PRELOAD_FILE);
    char *text = format("%s", old ? old : ""), *missing = format(" %s ", libraries);
    prune(text, missing);
    for (const char *path; (path = strsep(&missing, " "));)
        if (*path)
            text = format("%s%s%s\n", text, is_unterminated(text) ? "\n" : "", path);
    return text;
}

void preload_enable(const char *libraries)
{
    const char *old = file_read(PRELOAD_FILE), *text = preload_list_with(libraries);
    bool had_ours = old && prune(format("%s", old), format(" "));
    warn_if_private();
    if (old && strcmp(old, text) == 0) {
        report("already enabled in " PRELOAD_FILE);
    } else {
        if (!had_ours && !is_ours_and_empty(old))
            file_replace(RECORD, record_for(old));
        create_with_label();
        file_replace(PRELOAD_FILE, text);
        report_change("enabled in " PRELOAD_FILE ": %s", libraries);
    }
    repair_label();
    report("programs are guarded from their next start: restart services, or reboot");
}

bool preload_disable(void)
{
    char *text = file_read(PRELOAD_FILE);
    bool had_ours = text && prune(text, format(" "));
    if (had_ours && record_is(WAS_UNTERMINATED) && *text && !is_unterminated(text))
        text[strlen(text) - 1] = '\0';
    if (is_ours_and_empty(text))
        file_remove(PRELOAD_FILE);
    else if (had_ours)
        file_replace(PRELOAD_FILE, text);
    if (had_ours) {
        report_change("disabled in " PRELOAD_FILE);
        report("running programs keep the guards until they restart");
    }
    file_remove(PRELOAD_FILE DRAFT_SUFFIX);
    file_remove(RECORD);
    return had_ours;
}
