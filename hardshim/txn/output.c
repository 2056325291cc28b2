#include "hardshim/txn/command.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static bool line_is_open;

void print_messages(void)
{
    for (const char *line = message_text(); *line; line = strchr(line, '\n') + 1)
        say("%.*s", (int)strcspn(line, "\n"), line);
    message_clear();
}

bool show_progress(uint64_t files, uint64_t bytes)
{
    static int64_t next_check, next_line;
    int64_t now = now_ms();
    if (now < next_check)
        return true;
    next_check = now + 50;
    if (!next_line)
        next_line = now + 1000;
    if (now >= next_line) {
        line_is_open = isatty(STDERR_FILENO);
        next_line = now + (line_is_open ? 200 : 10000);
        fprintf(stderr, "hardshim: copying: %" PRIu64 " files, %" PRIu64 " MiB%c", files,
                bytes >> 20, line_is_open ? '\r' : '\n');
    }
    return !signals_received();
}

void end_progress(void)
{
    if (line_is_open)
        fputs("\033[K", stderr);
}

static void show_mode_and_owner(const struct record *old, const struct statx *now)
{
    bool has_new_mode = (now->stx_mode ^ old->mode) & ALLPERMS && !S_ISLNK(now->stx_mode);
    bool has_new_owner = now->stx_uid != old->uid || now->stx_gid != old->gid;
    if (has_new_mode)
        printf(" (mode %04o%s", now->stx_mode & ALLPERMS, has_new_owner ? ", " : ")");
    if (has_new_owner)
        printf("%sowner %u:%u)", has_new_mode ? "" : " (", now->stx_uid, now->stx_gid);
}

/* Returns whether it has marked the line. */
static bool show_change(enum change change, const struct diff *diff)
{
    static const char *const names[] = {[TOUCHED] = "touched",
                                        [ATTRIBUTES] = "attributes",
                                        [CHANGED] = "changed",
                                        [ADDED] = "added",
                                        [REMOVED] = "removed"};
    bool is_directory = S_ISDIR(diff->entry ? diff->entry->status.stx_mode : diff->record->mode);
    const char *path = *diff->path ? diff->path : ".";
    struct privilege privilege = {0};
    printf("%-10s %s", names[change], quoted(is_directory ? format("%s/", path) : path));
    if (diff->entry && change != ADDED)
        show_mode_and_owner(diff->record, &diff->entry->status);
    if (diff->entry && change != TOUCHED)
        privilege = privilege_of(diff->entry);
    printf("%s%s\n", *privilege.text ? "  <-- " : "", privilege.text);
    return *privilege.text;
}

/* The command may have left the line open, or the terminal's text invisible. */
bool show_changes(struct txn *txn)
{
    uint64_t count = 0, privileged = 0;
    if (isatty(STDOUT_FILENO))
        fputs("\033[0m\033(B\n", stdout);
    struct diff diff = changes_begin(txn, 0);
    while (diff_next(&diff)) {
        enum change change = change_at(txn, &diff);
        if (change > UNLISTED) {
            privileged += show_change(change, &diff);
            count++;
        }
    }
    bool listed = diff_end(&diff);
    print_messages();
    if (listed)
        say("paths that would change: %" PRIu64, count);
    if (privileged)
        say("warning: of those, setuid, setgid, with capabilities or devices: %" PRIu64,
            privileged);
    return listed && fflush(stdout) == 0 && !ferror(stdout);
}
