/* Any user can send any line to syslog. So a line counts as root's only if it says uid=0, and
 *
 * - the journal recorded that root sent it to the syslog socket, from that process and program; or
 * - it stands in a guard's own log file, which only root can write.
 */
#include "hardshim/events/formats.h"

#include "hardshim/events/stamp.h"

#include <endian.h>
#include <string.h>

/* The longest event, and room for what syslog puts before it. */
#define LINE_SIZE 4608
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define UNREADABLE "?"

/* Returns what follows `prefix`, or NULL if `text` does not start with it. */
static char *after(char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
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
    if (!readable)
        memcpy(line, UNREADABLE, sizeof UNREADABLE);
    return byte != EOF || length;
}

static enum sender sender_by_uid(const struct logged *logged)
{
    return logged_number(logged->fields[FIELD_UID]) == 0 ? SENDER_ROOT : SENDER_USER;
}

/* The message of "STAMP HOST hardshim[PID]: MESSAGE", or NULL. */
static char *syslog_message(char *line)
{
    char *colon = strstr(line, ": ");
    char *blank = colon ? memrchr(line, ' ', (size_t)(colon - line)) : NULL;
    const char *rest = after(blank ? blank + 1 : line, "hardshim");
    if (colon && rest && (rest == colon || *rest == '['))
        return colon + 2;
    return NULL;
}

static void read_text(struct summary *summary, FILE *stream, char *line, bool is_roots_log)
{
    do {
        char *text = after(line, BYTE_ORDER_MARK) ? line + strlen(BYTE_ORDER_MARK) : line;
        if (!*text)
            continue;
        /* After another program's line, a bare one may be the rest of a user's message. */
        bool is_bare = after(text, "guard=");
        is_roots_log &= is_bare;
        char *message = is_bare ? text : syslog_message(text);
        struct logged logged = {.sender = SENDER_UNKNOWN};
        if (!message || !logged_parse(&logged, message)) {
            summary->foreign++;
            continue;
        }
        logged.time = is_bare ? logged_number(logged.fields[FIELD_TIME]) : stamp_of_line(text);
        if (is_roots_log && logged.time != NO_TIME)
            logged.sender = sender_by_uid(&logged);
        summary_add(summary, &logged);
    } while (next_line(stream, line));
}

/* One entry of the journal. A string is empty where the entry has no such field. */
struct entry {
    char message[LINE_SIZE], executable[LINE_SIZE];
    int64_t uid, pid, microseconds;
    bool by_syslog, begun;
    bool is_from_root; /* nobody else could have written the export */
};

static void clear(struct entry *entry)
{
    entry->message[0] = entry->executable[0] = '\0';
    entry->uid = entry->pid = entry->microseconds = NO_NUMBER;
    entry->by_syslog = entry->begun = false;
}

/* The journal has no name for a process that has ended, nor the guard without /proc. */
static bool is_other_program(struct entry *entry, const struct logged *logged)
{
    const char *claimed = logged->fields[FIELD_EXECUTABLE];
    size_t length = strlen(entry->executable);
    if (!length || *claimed != '/' || logged->fields[FIELD_TRUNCATED])
        return false;
    if (strncmp(claimed, entry->executable, length) != 0)
        return true;
    return claimed[length] && strcmp(claimed + length, " (deleted)") != 0;
}

static enum sender sender_of(struct entry *entry, const struct logged *logged)
{
    /* A set-id program logs its caller's uid, and the jail the process that it confines. */
    bool other_user = entry->uid > 0 && entry->uid != logged_number(logged->fields[FIELD_UID]);
    bool about_itself = strcmp(logged->fields[FIELD_GUARD], "jail") != 0;
    bool other_process = entry->pid > 0 && entry->pid != logged_number(logged->fields[FIELD_PID]);
    if (other_user || (about_itself && (other_process || is_other_program(entry, logged))))
        return SENDER_CONTRADICTED;
    /* What a service of root's prints may be a user's text. */
    if (entry->uid == NO_NUMBER || !entry->by_syslog || !entry->is_from_root)
        return SENDER_UNKNOWN;
    /* A set-id program's syslog tag is of its caller's choosing, and can hold no slash. */
    if (entry->executable[0] && logged->fields[FIELD_EXECUTABLE][0] != '/')
        return SENDER_UNKNOWN;
    return sender_by_uid(logged);
}

static void end_entry(struct summary *summary, struct entry *entry)
{
    struct logged logged = {.time = NO_TIME};
    if (entry->microseconds != NO_NUMBER)
        logged.time = entry->microseconds / 1000000;
    if (logged_parse(&logged, entry->message)) {
        logged.sender = sender_of(entry, &logged);
        summary_add(summary, &logged);
    } else if (entry->begun) {
        summary->foreign++;
    }
    clear(entry);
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

static void read_field(struct entry *entry, FILE *stream, char *line)
{
    const char *value;
    entry->begun = true;
    if ((value = after(line, "MESSAGE=")))
        memcpy(entry->message, value, strlen(value) + 1);
    else if ((value = after(line, "_EXE=")))
        memcpy(entry->executable, value, strlen(value) + 1);
    else if ((value = after(line, "_UID=")))
        entry->uid = logged_number(value);
    else if ((value = after(line, "_PID=")))
        entry->pid = logged_number(value);
    else if ((value = after(line, "__REALTIME_TIMESTAMP=")))
        entry->microseconds = logged_number(value);
    else if ((value = after(line, "_TRANSPORT=")))
        entry->by_syslog = strcmp(value, "syslog") == 0;
    else if (!line[strspn(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")])
        skip_binary_value(stream);
}

static void read_export(struct summary *summary, FILE *stream, char *line, bool only_root_writes)
{
    struct entry entry;
    clear(&entry);
    entry.is_from_root = only_root_writes;
    while (next_line(stream, line)) {
        if (*line)
            read_field(&entry, stream, line);
        else
            end_entry(summary, &entry);
    }
    /* An entry that was cut short may have lost the end of a name. */
    summary->foreign += entry.begun;
}

void formats_read(struct summary *summary, FILE *stream, bool only_root_writes)
{
    char line[LINE_SIZE] = {0};
    if (!next_line(stream, line))
        return;
    if (after(line, "__CURSOR="))
        read_export(summary, stream, line, only_root_writes);
    else
        read_text(summary, stream, line, only_root_writes);
}
