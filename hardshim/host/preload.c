#include "hardshim/host/preload.h"

#include "hardshim/host/libraries.h"
#include "hardshim/util/changes.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PRELOAD "/etc/ld.so.preload"
#define SEPARATORS " \t\n:"

/* What the file was like before our first entry, so that 'disable' can put it back exactly. This
 * cannot be a comment in the file: glibc may read the words of a second comment as libraries. */
#define RECORD "/var/lib/hardshim/preload"
#define RECORD_HEAD "format=1\n"
#define WAS_ABSENT RECORD_HEAD "before=absent\n"
#define WAS_UNTERMINATED RECORD_HEAD "before=no-final-newline\n"
#define WAS_PRESENT RECORD_HEAD "before=present\n"

bool names_a_guard(const char *entry)
{
    char *name = format("%s", basename(entry));
    name[strcspn(name, "\r")] = '\0';
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (strcmp(name, library_file_name(guard)) == 0)
            return true;
    return false;
}

/* Of the entry or comment that starts at `at`. */
static size_t token_length(const char *at)
{
    if (*at == '#')
        return strcspn(at, "\n");
    return strcspn(at, SEPARATORS "#");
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
static bool take(char *list, const char *entry)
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
        if (ours && !take(wanted, entry))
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
    if (stat(PRELOAD, &status) == 0 && !(status.st_mode & S_IROTH))
        say("warning: " PRELOAD " has mode %04o, so programs of users who cannot read it stay "
            "unguarded; run 'chmod 644 " PRELOAD "'",
            status.st_mode & ALLPERMS);
}

static const char *record_for(const char *old)
{
    if (!old)
        return WAS_ABSENT;
    return is_unterminated(old) ? WAS_UNTERMINATED : WAS_PRESENT;
}

static const char *shell_word(const char *text)
{
    const char *word = "";
    for (const char *quote; (quote = strchr(text, '\'')); text = quote + 1)
        word = format("%s%.*s'\\''", word, (int)(quote - text), text);
    return format("'%s%s'", word, text);
}

/* A command of shell builtins alone that leaves only other people's entries in the file. */
static const char *recovery_command(const char *text)
{
    const char *others = "";
    for (const char *at = text; *(at += strspn(at, SEPARATORS));) {
        size_t length = token_length(at);
        const char *entry = format("%.*s", (int)length, at);
        if (*entry != '#' && !names_a_guard(entry))
            others = format("%s %s", others, shell_word(entry));
        at += length;
    }
    if (!*others)
        return ": >|" PRELOAD;
    return format("printf '%%s\\n'%s >|" PRELOAD, others);
}

void preload_advise_recovery(void)
{
    const char *text = file_read(PRELOAD);
    report("if a guard's file is ever damaged, no dynamic program will start. To recover, type "
           "this in a root shell that is already open:");
    report("    %s", recovery_command(text ? text : ""));
    report("with no shell open, empty that file from a static busybox, rescue media or the "
           "initramfs (boot with break=bottom); see RECOVERY in hardshim-enable(1)");
}

/* SELinux labels a new file by its name, and many services may not map one that got the label of
 * our draft. So the file is first made empty, under its real name; the draft then copies its label.
 */
static void create_with_label(void)
{
    int fd = dry_run ? -1 : open(PRELOAD, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd >= 0)
        close(fd);
}

/* For a file that had the wrong label already. Without SELinux, restorecon does nothing. */
static void repair_label(void)
{
    char *output;
    const char *argv[] = {"restorecon", dry_run ? "-vn" : "-v", PRELOAD, NULL};
    int status = access(PRELOAD, F_OK) == 0 ? run_tool(argv, NULL, &output) : -1;
    if (status == 0 && *output)
        report_change("corrected the SELinux label of " PRELOAD);
    if (status > 0)
        say("warning: the SELinux label of " PRELOAD " may keep services from loading the guards; "
            "run 'restorecon -v " PRELOAD "'");
}

/* A record that is lost, or of another format, costs at most an empty file or a newline. */
static bool record_is(const char *text)
{
    return access(RECORD, R_OK) == 0 && strcmp(file_read(RECORD), text) == 0;
}

/* As after a kill, or after the recovery command. */
static bool is_ours_and_empty(const char *text)
{
    struct stat status;
    return text && !*text && record_is(WAS_ABSENT) && lstat(PRELOAD, &status) == 0 &&
           S_ISREG(status.st_mode);
}

const char *preload_list_with(const char *libraries)
{
    const char *old = file_read(PRELOAD);
    char *text = format("%s", old ? old : ""), *missing = format(" %s ", libraries);
    prune(text, missing);
    for (const char *path; (path = strsep(&missing, " "));)
        if (*path)
            text = format("%s%s%s\n", text, is_unterminated(text) ? "\n" : "", path);
    return text;
}

void preload_enable(const char *libraries)
{
    const char *old = file_read(PRELOAD), *text = preload_list_with(libraries);
    bool had_ours = old && prune(format("%s", old), format(" "));
    warn_if_private();
    if (old && strcmp(old, text) == 0) {
        report("already enabled in " PRELOAD);
    } else {
        if (!had_ours && !is_ours_and_empty(old))
            file_replace(RECORD, record_for(old));
        create_with_label();
        file_replace(PRELOAD, text);
        report_change("enabled in " PRELOAD ": %s", libraries);
    }
    repair_label();
    report("programs are guarded from their next start: restart services, or reboot");
}

bool preload_disable(void)
{
    char *text = file_read(PRELOAD);
    bool had_ours = text && prune(text, format(" "));
    if (had_ours && record_is(WAS_UNTERMINATED) && *text && !is_unterminated(text))
        text[strlen(text) - 1] = '\0';
    if (is_ours_and_empty(text))
        file_remove(PRELOAD);
    else if (had_ours)
        file_replace(PRELOAD, text);
    if (had_ours) {
        report_change("disabled in " PRELOAD);
        report("running programs keep the guards until they restart");
    }
    file_remove(PRELOAD DRAFT_SUFFIX);
    file_remove(RECORD);
    return had_ours;
}
