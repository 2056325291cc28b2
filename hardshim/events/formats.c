/* Any user can send any line to syslog. So a line counts as root's only if it says uid=0, and
 *
 * - the journal recorded that root sent it to the syslog socket; or
 * - it stands in a guard's own log file, which only root can write.
 *
 * The journal has the uid from the kernel, with the message. It looks up the sender's program
 * later, when the process may have run another or ended, so the program proves nothing.
 */
#include "hardshim/events/formats.h"

#include "hardshim/events/stamp.h"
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

/* A line that is too long or holds NUL comes back as UNREADABLE. NUL bytes before a line, which a
 * crash or logrotate's copytruncate leaves, are passed over. */
static bool next_line(FILE *stream, char line[LINE_SIZE])
{
    size_t length = 0;
    bool readable = true;
    int byte;
    while ((byte = getc_unlocked(stream)) != EOF && byte != '\n') {
        if (byte && length < LINE_SIZE - 1)
            line[length++] = (char)byte;
        else if (length)
            readable = false;
    }
    line[length] = '\0';
    if (length && line[length - 1] == '\r')
        line[length - 1] = '\0';
    if (starts_with(line, BYTE_ORDER_MARK))
        memmove(line, line + strlen(BYTE_ORDER_MARK), length + 1 - strlen(BYTE_ORDER_MARK));
    if (!readable)
        memcpy(line, UNREADABLE, sizeof UNREADABLE);
    return byte != EOF || length;
}

static enum sender sender_by_uid(const struct logged *logged)
{
    return logged_number(logged->fields[FIELD_UID]) == 0 ? SENDER_ROOT : SENDER_USER;
}

/* Splits "STAMP HOST TAG: EVENT". An event that went to a service's stderr has the service's tag.
 * Returns the event, or NULL. */
static char *split_syslog_line(char *line, struct logged *logged)
{
    char *colon = strstr(line, ": " EVENT_START);
    if (!colon)
        return NULL;
    char *host = stamp_of_line(line, &logged->time);
    if (host) {
        host += strspn(host, " ");
        char *end = strchr(host, ' ');
        if (end && end < colon) {
            *end = '\0';
            logged->fields[FIELD_HOST] = host;
        }
    }
    return colon + strlen(": ");
}

/* Returns whether the line was an event with nothing before it, as in a guard's own log. */
static bool read_line(struct summary *summary, char *line, bool is_roots_log)
{
    struct logged logged = {.sender = SENDER_UNKNOWN, .time = NO_TIME};
    bool is_bare = starts_with(line, EVENT_START);
    char *event = is_bare ? line : split_syslog_line(line, &logged);
    if (!event || !logged_parse(&logged, event)) {
        summary->skipped++;
        return is_bare;
    }
    if (is_bare)
        logged.time = logged_number(logged.fields[FIELD_TIME]);
    if (is_bare && is_roots_log && logged.time != NO_TIME)
        logged.sender = sender_by_uid(&logged);
    summary_add(summary, &logged);
    return is_bare;
}

/* "" if the journal entry has no such field, or if its value is not text. */
static const char *field(const json_t *entry, const char *name)
{
    const char *value = json_string_value(json_object_get(entry, name));
    return value ? value : "";
}

static enum sender sender_of(const json_t *entry, const struct logged *logged, bool is_trusted)
{
    /* A set-id program logs its caller's uid, which the journal may know as root. */
    int64_t uid = logged_number(field(entry, "_UID"));
    if (uid > 0 && uid != logged_number(logged->fields[FIELD_UID]))
        return SENDER_CONTRADICTED;
    /* What a service of root's prints may be a user's text. */
    if (!is_trusted || uid == NO_NUMBER || strcmp(field(entry, "_TRANSPORT"), "syslog") != 0)
        return SENDER_UNKNOWN;
    /* A set-id program may pass its caller's argv[0] to syslog(3) as the tag, which can begin an
     * event but can hold no slash. syslog(3) sends a time stamp, and the guards send none. */
    if (*field(entry, "SYSLOG_TIMESTAMP") && *logged->fields[FIELD_EXECUTABLE] != '/')
        return SENDER_UNKNOWN;
    return sender_by_uid(logged);
}

static void add_origin(struct logged *logged, const json_t *entry)
{
    const char *host = field(entry, "_HOSTNAME"), *unit = field(entry, "_SYSTEMD_UNIT");
    /* Each login has a scope of its own, and on some systems so has each cron job. */
    if (fnmatch("session-*.scope", unit, 0) == 0)
        unit = "session-*.scope";
    logged->fields[FIELD_HOST] = *host ? host : NULL;
    logged->fields[FIELD_UNIT] = *unit ? unit : NULL;
    if (logged->sender == SENDER_CONTRADICTED)
        logged->fields[FIELD_UID] = field(entry, "_UID");
}

static void read_entry(struct summary *summary, const json_t *entry, bool is_trusted)
{
    int64_t microseconds = logged_number(field(entry, "__REALTIME_TIMESTAMP"));
    struct logged logged = {.time = microseconds == NO_NUMBER ? NO_TIME : microseconds / 1000000};
    bool is_output = strcmp(field(entry, "_TRANSPORT"), "stdout") == 0;
    char *message = allocated(strdup(field(entry, "MESSAGE")));
    /* The service may have left a line unfinished before the event. */
    char *event = is_output ? strstr(message, EVENT_START) : message;
    if (event && logged_parse(&logged, event)) {
        logged.sender = sender_of(entry, &logged, is_trusted);
        add_origin(&logged, entry);
        summary_add(summary, &logged);
    } else if (strcmp(field(entry, "_TRANSPORT"), "driver") == 0) {
        int64_t count = logged_number(field(entry, "N_DROPPED"));
        if (count > 0 && count <= UINT32_MAX && logged.time >= summary->since)
            summary->suppressed += count;
    } else if (!is_output) {
        summary->skipped++;
    }
    free(message);
}

static void read_json(struct summary *summary, FILE *stream, char *line, bool is_trusted)
{
    do {
        json_t *entry = json_loads(line, 0, NULL);
        if (*line)
            read_entry(summary, entry, is_trusted);
        json_decref(entry);
    } while (next_line(stream, line));
}

/* A value that is not one line of text follows its name as a size, the bytes and a newline. It may
 * look like further fields, so it is passed over by its size. */
static void skip_binary_value(FILE *stream)
{
    uint64_t size;
    if (fread(&size, sizeof size, 1, stream) != 1)
        return;
    size = le64toh(size);
    while (getc_unlocked(stream) != EOF && size)
        size--;
}

static void read_export(struct summary *summary, FILE *stream, char *line, bool is_trusted)
{
    json_t *entry = allocated(json_object());
    do {
        char *value = line;
        const char *name = strsep(&value, "=");
        if (value) {
            json_object_set_new(entry, name, json_string(value));
        } else if (!*name && json_object_size(entry)) {
            read_entry(summary, entry, is_trusted);
            json_object_clear(entry);
        } else if (*name && strcmp(name, UNREADABLE) != 0) {
            skip_binary_value(stream);
        }
    } while (next_line(stream, line));
    /* An entry that was cut short may have lost the end of a name. */
    summary->skipped += json_object_size(entry) > 0;
    json_decref(entry);
}

static void read_text(struct summary *summary, FILE *stream, char *line, bool is_roots_log)
{
    /* After another program's line, a bare event may be the rest of a user's message. */
    do {
        if (*line)
            is_roots_log &= read_line(summary, line, is_roots_log);
    } while (next_line(stream, line));
}

void formats_read(struct summary *summary, FILE *stream, bool only_root_writes)
{
    static char line[LINE_SIZE];
    if (!next_line(stream, line))
        return;
    if (starts_with(line, "__CURSOR="))
        read_export(summary, stream, line, only_root_writes);
    else if (*line == '{' && strstr(line, "\"__CURSOR\""))
        read_json(summary, stream, line, only_root_writes);
    else
        read_text(summary, stream, line, only_root_writes);
}
