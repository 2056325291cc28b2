#include "hardshim/events/journal.h"

#include "hardshim/events/formats.h"
#include "hardshim/events/source.h"
#include "hardshim/events/stamp.h"
#include "hardshim/host/systemd/systemctl.h"
#include "hardshim/util/cli.h"

#include <glob.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

/* journald's own "Suppressed N messages". */
#define MATCH_SUPPRESSED "MESSAGE_ID=a596d6fe7bfa4994828e72309e95d61e"
#define DEFAULT_JOURNAL "--no-pager" /* stands where a namespace's option would */
#define TERMS 5
#define FIELDS "MESSAGE,_UID,_TRANSPORT,_HOSTNAME,_SYSTEMD_UNIT,SYSLOG_TIMESTAMP,N_DROPPED"

struct oldest_entry {
    int64_t time;       /* NO_TIME if there is none */
    bool is_first_ever; /* nothing before it was deleted */
};

/* `option` chooses the journal. An account that may read only its own messages finds
 * no entry under --system. */
static struct oldest_entry find_oldest(const char *option)
{
    const char *const argv[] = {
        ENV, "journalctl", "--system", "--output=json", "--output-fields=_UID", option, NULL};
    struct tool tool = tool_start(argv, STDIN_FILENO);
    json_t *entry = json_loadf(tool.output, JSON_DISABLE_EOF_CHECK, NULL);
    kill(tool.pid, SIGKILL);
    tool_finish(tool);

    struct oldest_entry oldest = {.time = NO_TIME};
    const char *cursor, *microseconds;
    /* A cursor holds the entry's sequence number as "i=". */
    if (json_unpack(entry, "{ss ss}", "__CURSOR", &cursor, "__REALTIME_TIMESTAMP", &microseconds) ==
        0)
        oldest = (struct oldest_entry){logged_number(microseconds) / 1000000,
                                       strstr(cursor, ";i=1;") != NULL};
    json_decref(entry);
    return oldest;
}

/* Returns journalctl's exit status. */
static int query(struct summary *summary, const char *option, const char *const terms[TERMS])
{
    const char *since = format("--since=@%" PRId64, summary->since > 0 ? summary->since : 0);
    const char *const argv[] = {
        ENV,      "journalctl", "--output=json", "--output-fields", FIELDS,   since, option,
        terms[0], terms[1],     terms[2],        terms[3],          terms[4], NULL};
    struct tool tool = tool_start(argv, STDIN_FILENO);
    formats_read(summary, tool.output, true);
    return tool_finish(tool);
}

/* A process that cannot reach /dev/log writes its events to stderr, so the output of all services
 * is searched too. --grep makes that ten times as fast, but needs PCRE2, and exits with 1 if
 * nothing matches. */
static bool read_entries(struct summary *summary, const char *option)
{
    char *version = NULL;
    bool can_grep =
        run_tool((const char *[]){"journalctl", "--version", NULL}, NULL, &version) == 0 &&
        strstr(version, "+PCRE2");
    const char *const logged[TERMS] = {"SYSLOG_IDENTIFIER=hardshim", "_TRANSPORT=syslog",
                                       "_TRANSPORT=journal", "+", MATCH_SUPPRESSED};
    const char *const printed[TERMS] = {"_TRANSPORT=stdout", can_grep ? "--grep=guard=" : NULL};
    return query(summary, option, logged) == 0 && query(summary, option, printed) <= can_grep;
}

static bool starts_late(const struct summary *summary, struct oldest_entry oldest)
{
    return summary->since == NO_TIME ? !oldest.is_first_ever : oldest.time > summary->since;
}

/* A unit with LogNamespace= has a journal of its own, which begins when the unit first runs. */
static void read_namespace(struct summary *summary, const char *name)
{
    const char *option = format("--namespace=%s", name);
    struct oldest_entry oldest = find_oldest(option);
    if (!read_entries(summary, option))
        summary_fail(summary, format("journalctl cannot read the namespace %s", quoted(name)));
    else if (oldest.time == NO_TIME)
        summary_add_gap(summary, format("The journal namespace %s is empty.", quoted(name)));
    else if (!oldest.is_first_ever && starts_late(summary, oldest))
        summary_add_gap(summary, format("The journal namespace %s holds nothing from before %s.",
                                        quoted(name), stamp_text(oldest.time)));
}

static void read_namespaces(struct summary *summary)
{
    glob_t found = {0};
    json_t *seen = allocated(json_object());
    /* Each lies in MACHINE-ID.NAME. */
    glob("/{var,run}/log/journal/*.*/", GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *rest = strchr(found.gl_pathv[i], '.') + 1;
        const char *name = strsep(&rest, "/");
        if (!json_object_get(seen, name))
            read_namespace(summary, name);
        json_object_set_new(seen, name, json_true());
    }
    json_decref(seen);
    globfree(&found);
}

static bool may_miss_syslog(struct unit unit)
{
    /* A list that starts with "~" names what is forbidden. */
    const char *families = unit_property(unit, "RestrictAddressFamilies");
    bool forbids_unix = (*families == '~') == (strstr(families, "AF_UNIX") != NULL);
    return forbids_unix || *unit_property(unit, "RootDirectory") ||
           *unit_property(unit, "RootImage");
}

/* A forking daemon closes the stderr that it was given. */
static bool stderr_is_journal(struct unit unit)
{
    const char *key =
        unit_has(unit, "StandardError", "inherit") ? "StandardOutput" : "StandardError";
    return strncmp(unit_property(unit, key), "journal", strlen("journal")) == 0 &&
           !unit_has(unit, "Type", "forking");
}

static void note_silent_units(struct summary *summary)
{
    struct units units = systemd_units("*.service");
    for (const struct unit *unit = units.items; unit && unit < units.items + units.count; unit++)
        if (unit_has(*unit, "LoadState", "loaded") && may_miss_syslog(*unit) &&
            !stderr_is_journal(*unit))
            summary_add_gap(summary, format("%s may be cut off from /dev/log, and its stderr does "
                                            "not reach the journal, so its events may be lost.",
                                            quoted(unit->name)));
}

void journal_read(struct summary *summary)
{
    struct oldest_entry oldest = find_oldest(DEFAULT_JOURNAL);
    summary->journal_start = oldest.time;
    if (!read_entries(summary, DEFAULT_JOURNAL) || oldest.time == NO_TIME) {
        summary_fail(summary, "cannot read the system's journal, or it is empty; run as root, or "
                              "name a log file such as /var/log/auth.log");
        return;
    }
    if (starts_late(summary, oldest))
        summary_add_gap(
            summary,
            format("The journal holds nothing from before %s, so any older events are missing.",
                   stamp_text(oldest.time)));
    read_namespaces(summary);
    if (systemd_is_running())
        note_silent_units(summary);
}
