/* Reads this machine's journal, and finds out how far back it reaches. */
#include "hardshim/events/events.h"
#include "hardshim/util/cli.h"

#include <glob.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>

/* journald's own "Suppressed N messages". */
#define MATCH_SUPPRESSED "MESSAGE_ID=a596d6fe7bfa4994828e72309e95d61e"
#define DEFAULT_JOURNAL "--no-pager" /* stands where a namespace's option would */
#define TERMS 5                      /* the most arguments that choose entries in one query */
#define FIELDS "MESSAGE,_UID,_TRANSPORT,_HOSTNAME,_SYSTEMD_UNIT,SYSLOG_TIMESTAMP,N_DROPPED"

/* The time of the oldest entry in the journal that `option` chooses, or NO_TIME. An account that
 * may read only its own messages finds none under --system. */
static int64_t find_oldest(const char *option, bool *was_vacuumed)
{
    const char *const argv[] = {"journalctl",           "--system", "--output=json",
                                "--output-fields=_UID", option,     NULL};
    struct tool tool = open_tool(argv, -1);
    json_t *entry = json_loadf(tool.output, JSON_DISABLE_EOF_CHECK, NULL);
    if (tool.pid > 0)
        kill(tool.pid, SIGKILL);
    close_tool(tool);

    const char *cursor = "", *time = NULL;
    json_unpack(entry, "{ss ss}", "__CURSOR", &cursor, "__REALTIME_TIMESTAMP", &time);
    /* A cursor holds the entry's sequence number as "i=". */
    *was_vacuumed = !strstr(cursor, ";i=1;");
    int64_t seconds = time ? event_line_number(time) / 1000000 : NO_TIME;
    json_decref(entry);
    return seconds;
}

/* Returns journalctl's exit status. */
static int query(const char *option, const char *const terms[TERMS])
{
    const char *since = format("--since=@%" PRId64, summary.since > 0 ? summary.since : 0);
    const char *const argv[] = {"journalctl", "--output=json", "--output-fields", FIELDS,
                                since,        option,          terms[0],          terms[1],
                                terms[2],     terms[3],        terms[4],          NULL};
    struct tool tool = open_tool(argv, -1);
    read_log(tool.output, true);
    return close_tool(tool);
}

/* A process that cannot reach /dev/log writes its events to stderr, so the output of all services
 * is searched too. --grep makes that ten times as fast, but needs PCRE2, and exits with 1 if
 * nothing matches. */
static bool read_entries(const char *option)
{
    char *version = NULL;
    bool can_grep =
        run_tool((const char *[]){"journalctl", "--version", NULL}, NULL, &version) == 0 &&
        strstr(version, "+PCRE2");
    const char *const logged[TERMS] = {"SYSLOG_IDENTIFIER=hardshim", "_TRANSPORT=syslog",
                                       "_TRANSPORT=journal", "+", MATCH_SUPPRESSED};
    const char *const printed[TERMS] = {"_TRANSPORT=stdout", can_grep ? "--grep=guard=" : NULL};
    return query(option, logged) == 0 && query(option, printed) <= can_grep;
}

/* A unit with LogNamespace= has a journal of its own, which begins when the unit first runs. So a
 * late start is a gap only if entries were deleted. */
static void read_namespace(const char *name)
{
    const char *option = format("--namespace=%s", name);
    bool was_vacuumed;
    int64_t start = find_oldest(option, &was_vacuumed);
    if (!read_entries(option))
        add_failure(format("journalctl cannot read the namespace %s", quoted(name)));
    else if (start == NO_TIME)
        add_gap(format("The journal namespace %s is empty.", quoted(name)));
    else if (was_vacuumed && start > summary.since)
        add_gap(format("The journal namespace %s holds nothing from before %s.", quoted(name),
                       local_time_text(start)));
}

static void read_namespaces(void)
{
    glob_t found = {0};
    json_t *seen = allocated(json_object());
    /* Each lies in MACHINE-ID.NAME. */
    glob("/{var,run}/log/journal/*.*/", GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *rest = strchr(found.gl_pathv[i], '.') + 1;
        const char *name = strsep(&rest, "/");
        if (!json_object_get(seen, name))
            read_namespace(name);
        json_object_set_new(seen, name, json_true());
    }
    json_decref(seen);
    globfree(&found);
}

void read_journal(void)
{
    bool was_vacuumed;
    summary.journal_start = find_oldest(DEFAULT_JOURNAL, &was_vacuumed);
    if (!read_entries(DEFAULT_JOURNAL) || summary.journal_start == NO_TIME) {
        add_failure("cannot read the system's journal, or it is empty; run as root, or name a log "
                    "file such as /var/log/auth.log");
        return;
    }
    if (summary.since == NO_TIME ? was_vacuumed : summary.journal_start > summary.since)
        add_gap(format("The journal holds nothing from before %s, so any older events are missing.",
                       local_time_text(summary.journal_start)));
    read_namespaces();
    find_lost_events();
}
