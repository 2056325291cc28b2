#include "hardshim/txn/output.h"

#include "hardshim/txn/supervisor.h"
#include "hardshim/util/cli.h"
#include "libtxn/changes.h"
#include "libtxn/message.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void print_messages(void)
{
    for (const char *line = message_text(); *line; line = strchr(line, '\n') + 1)
        say("%.*s", (int)strcspn(line, "\n"), line);
    message_clear();
}

static bool line_is_open;

bool show_progress(uint64_t files, uint64_t bytes)
{
    static int64_t next_look, next_line;
    int64_t now = now_ms();
    if (now < next_look)
        return true;
    next_look = now + 50;
    if (!next_line)
        next_line = now + 1000;
    if (now >= next_line) {
        line_is_open = isatty(STDERR_FILENO);
        next_line = now + (line_is_open ? 200 : 10000);
        fprintf(stderr, "hardshim: copying: %" PRIu64 " files, %" PRIu64 " MiB%c", files,
                bytes >> 20, line_is_open ? '\r' : '\n');
    }
    bool stop = signals_received();
    errno = ECANCELED;
    return !stop;
}

void end_progress(void)
{
    if (line_is_open)
        fputs("\033[K", stderr);
}

struct totals {
    uint64_t changes, privileged;
};

static void show_change(const struct change *change, void *context)
{
    struct totals *totals = context;
    static const char *const kinds[] = {[ADDED] = "added",
                                        [REMOVED] = "removed",
                                        [CHANGED] = "changed",
                                        [ATTRIBUTES] = "attributes",
                                        [TOUCHED] = "touched"};
    const char *path = *change->path ? change->path : ".";
    printf("%-10s %s", kinds[change->kind],
           quoted(change->is_directory ? format("%s/", path) : path));
    if (change->details)
        printf(" (%s)", change->details);
    if (change->privilege)
        printf("  <-- %s", change->privilege);
    putchar('\n');
    totals->changes++;
    totals->privileged += change->privilege != NULL;
}

/* The command may have left the line open, or the terminal's text invisible. */
bool show_changes(const struct txn *txn)
{
    struct totals totals = {0};
    if (isatty(STDOUT_FILENO))
        fputs("\033[0m\033(B\n", stdout);
    bool listed = changes_list(txn, false, show_change, &totals);
    print_messages();
    if (listed)
        say("paths that would change: %" PRIu64, totals.changes);
    if (totals.privileged)
        say("warning: of those, setuid, setgid, with capabilities or devices: %" PRIu64,
            totals.privileged);
    return listed && fflush(stdout) == 0 && !ferror(stdout);
}
