/* Finds the events in lines of text, or in journalctl's JSON or export format.
 *
 * Any user can send any line to syslog. So a line counts as root's only if it says uid=0, and
 *
 * - the journal recorded that root sent it to the syslog socket; or
 * - it stands in a guard's own log file, which only root can write.
 *
 * The journal has the uid from the kernel, with the message. It looks up the sender's program
 * later, when the process may have run another or ended, so the program proves nothing.
 */
#include "hardshim/events/events.h"
#include "hardshim/util/cli.h"

#include <endian.h>
#include <fnmatch.h>
#include <string.h>

/* Room for a journal entry in JSON with the longest event. */
#define LINE_SIZE 65536
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define UNREADABLE "?"
#define EVENT_START "guard="

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Returns NULL at the end, and UNREADABLE for a line that is too long or holds NUL. NUL bytes
 * before a line, which a crash or logrotate's copytruncate leaves, are passed over. */
static char *next_line(FILE *stream)
{
    static char line[LINE_SIZE];
    size_t length = 0;
    bool readable = true;
    int byte;
    while ((byte = getc_unlocked(stream)) != EOF && byte != '\n') {
        if (byte && length < LINE_SIZE - 1)
            line[length++] = (char)byte;
        else if (length)
            readable = false;
    }
    if (byte == EOF && !length)
        return NULL;
    if (!readable)
        return memcpy(line, UNREADABLE, sizeof UNREADABLE);
    line[length - (length && line[length - 1] == '\r')] = '\0';
    return starts_with(line, BYTE_ORDER_MARK) ? line + strlen(BYTE_ORDER_MARK) : line;
}

static enum sender sender_by_uid(const struct event_line *line)
{
    return event_line_number(line->uid) == 0 ? SENDER_ROOT : SENDER_USER;
}

/* An event with nothing before it, as in a guard's own log. */
static void read_bare_line(char *text, bool is_trusted)
{
    struct group event = {0};
    if (!event_line_parse(&event.line, text)) {
        summary.skipped++;
        return;
    }
    int64_t time = event_line_number(event.line.time);
    event.sender = is_trusted && time != NO_TIME ? sender_by_uid(&event.line) : SENDER_UNKNOWN;
    add_event(event, time);
}

/* "STAMP HOST TAG: EVENT". Any tag will do, as an event on a service's stderr has the service's. */
static void read_syslog_line(char *text)
{
    struct group event = {.sender = SENDER_UNKNOWN};
    char *colon = strstr(text, ": " EVENT_START);
    if (!colon || !event_line_parse(&event.line, colon + strlen(": "))) {
        summary.skipped++;
        return;
    }
    *colon = '\0';
    int64_t time = NO_TIME;
    char *rest = parse_syslog_time(text, &time);
    if (rest && strchr(rest, ' '))
        event.host = strsep(&rest, " ");
    add_event(event, time);
}

/* "" if the journal entry has no such field, or if its value is not text. */
static const char *field(const json_t *entry, const char *name)
{
    const char *value = json_string_value(json_object_get(entry, name));
    return value ? value : "";
}

static enum sender sender_of(const json_t *entry, const struct event_line *line, bool is_trusted)
{
    /* A set-id program logs its caller's uid, which the journal may know as root. */
    int64_t uid = event_line_number(field(entry, "_UID"));
    if (uid > 0 && uid != event_line_number(line->uid))
        return SENDER_CONTRADICTED;
    /* What a service of root's prints may be a user's text. */
    if (!is_trusted || uid < 0 || strcmp(field(entry, "_TRANSPORT"), "syslog") != 0)
        return SENDER_UNKNOWN;
    /* A set-id program may pass its caller's argv[0] to syslog(3) as the tag, which can begin an
     * event but can hold no slash. syslog(3) sends a time stamp, and the guards send none. */
    if (*field(entry, "SYSLOG_TIMESTAMP") && *line->executable != '/')
        return SENDER_UNKNOWN;
    return sender_by_uid(line);
}

/* Releases the entry, which is NULL if it was damaged. */
static void read_journal_entry(json_t *entry, bool is_trusted)
{
    int64_t microseconds = event_line_number(field(entry, "__REALTIME_TIMESTAMP"));
    int64_t time = microseconds < 0 ? NO_TIME : microseconds / 1000000;
    const char *host = field(entry, "_HOSTNAME"), *unit = field(entry, "_SYSTEMD_UNIT");
    /* Each login has a scope of its own, and on some systems so has each cron job. */
    if (fnmatch("session-*.scope", unit, 0) == 0)
        unit = "session-*.scope";
    struct group event = {.host = *host ? host : NULL, .unit = *unit ? unit : NULL};

    bool is_output = strcmp(field(entry, "_TRANSPORT"), "stdout") == 0;
    char *message = allocated(strdup(field(entry, "MESSAGE")));
    /* The service may have left a line unfinished before the event. */
    char *text = is_output ? strstr(message, EVENT_START) : message;
    if (text && event_line_parse(&event.line, text)) {
        event.sender = sender_of(entry, &event.line, is_trusted);
        if (event.sender == SENDER_CONTRADICTED)
            event.line.uid = field(entry, "_UID");
        add_event(event, time);
    } else if (strcmp(field(entry, "_TRANSPORT"), "driver") == 0) {
        int64_t count = event_line_number(field(entry, "N_DROPPED"));
        if (count > 0 && count <= UINT32_MAX && time >= summary.since)
            summary.suppressed += count;
    } else if (!is_output) {
        summary.skipped++;
    }
    free(message);
    json_decref(entry);
}

/* Reads NAME=VALUE lines, from `text` up to an empty line. A value that is not one line of text
 * follows its name as a size, the bytes and a newline. It may look like further fields, so it is
 * passed over by its size. */
static json_t *parse_export_entry(FILE *stream, char *text)
{
    json_t *entry = allocated(json_object());
    for (; text && *text; text = next_line(stream)) {
        const char *name = strsep(&text, "=");
        uint64_t size;
        if (text)
            json_object_set_new(entry, name, json_string(text));
        else if (strcmp(name, UNREADABLE) != 0 && fread(&size, sizeof size, 1, stream) == 1)
            for (size = le64toh(size); getc_unlocked(stream) != EOF && size;)
                size--;
    }
    /* An entry that was cut short may have lost the end of a name. */
    if (!text)
        json_object_clear(entry);
    return entry;
}

void read_log(FILE *stream, bool only_root_writes)
{
    char *text = next_line(stream);
    bool is_export = text && starts_with(text, "__CURSOR=");
    bool is_json = text && *text == '{' && strstr(text, "\"__CURSOR\"");
    for (bool is_trusted = only_root_writes; text; text = next_line(stream)) {
        if (!*text)
            continue;
        if (is_export) {
            read_journal_entry(parse_export_entry(stream, text), is_trusted);
        } else if (is_json) {
            read_journal_entry(json_loads(text, 0, NULL), is_trusted);
        } else if (starts_with(text, EVENT_START)) {
            read_bare_line(text, is_trusted);
        } else {
            read_syslog_line(text);
            /* From here on, a bare event may be the second line of a user's message. */
            is_trusted = false;
        }
    }
}
