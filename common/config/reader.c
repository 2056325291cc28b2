#include "common/config/reader.h"

#include "common/sys/sys.h"

#include <errno.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

struct config_reader config_reader_on(int fd, char *buffer, size_t size)
{
    buffer[0] = '\0';
    return (struct config_reader){.fd = fd, .buffer = buffer, .size = size};
}

/* The unread text always ends in NUL. */
static void refill(struct config_reader *reader)
{
    size_t kept = reader->end - reader->start;
    char *room = (char *)memmove(reader->buffer, reader->buffer + reader->start, kept) + kept;
    long count;
    do
        count = sys_pread(reader->fd, room, reader->size - 1 - kept, reader->offset);
    while (count == -EINTR);
    size_t added = count > 0 ? (size_t)count : 0;
    room[added] = '\0';
    reader->start = 0;
    reader->end = kept + added;
    reader->offset += added;
    reader->at_end = added == 0;
    if (count < 0)
        reader->failure = "the file cannot be read";
    else if (reader->offset > CONFIG_SIZE_LIMIT)
        reader->failure = CONFIG_TOO_LARGE;
    else if (strlen(room) < added)
        reader->failure = "the file holds NUL bytes, as UTF-16 does; save it as UTF-8";
}

/* A line, or as much of one as fits, which sets `in_long_line`. NULL at the end or on failure. */
static char *next_piece(struct config_reader *reader)
{
    while (!reader->failure) {
        if (reader->after_cr && reader->start < reader->end) {
            reader->start += reader->buffer[reader->start] == '\n';
            reader->after_cr = false;
        }
        char *text = reader->buffer + reader->start;
        size_t length = strcspn(text, "\r\n");
        bool ended = text[length] != '\0';
        if (ended || length == reader->size - 1 || (reader->at_end && length)) {
            reader->in_long_line = !ended && !reader->at_end;
            reader->after_cr = text[length] == '\r';
            reader->start += length + ended;
            text[length] = '\0';
            return text;
        }
        if (reader->at_end)
            break;
        refill(reader);
    }
    return NULL;
}

/* The length of the blank that `text` starts with, or 0. */
static size_t blank(const char *text)
{
    if (*text == ' ' || *text == '\t' || *text == '\f')
        return 1;
    if (strncmp(text, NO_BREAK_SPACE, 2) == 0)
        return 2;
    return strncmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
}

static char *trim(char *text)
{
    while (blank(text))
        text += blank(text);
    char *end = text;
    for (char *at = text; *at;) {
        if (blank(at))
            at += blank(at);
        else
            end = ++at;
    }
    *end = '\0';
    return text;
}

static bool is_comment(const char *text)
{
    return *text == '#' || *text == ';';
}

static char *without_comment(char *text)
{
    char *at = text;
    while (*at && !(blank(at) && is_comment(at + blank(at))))
        at++;
    *at = '\0';
    return trim(text);
}

/* Returns NULL if the quotes do not enclose the whole value. */
static char *unquoted(char *text)
{
    text = trim(text);
    if (*text != '"')
        return without_comment(text);
    char *closing = strchr(text + 1, '"');
    if (!closing)
        return NULL;
    *closing = '\0';
    const char *rest = trim(closing + 1);
    if (!*rest || is_comment(rest))
        return text + 1;
    return NULL;
}

static struct config_line parse_section(char *text)
{
    text = without_comment(text);
    char *last = text + strlen(text) - 1;
    const char *name = NULL;
    if (*text == '[' && *last == ']') {
        *last = '\0';
        name = unquoted(text + 1);
    }
    if (!name || !*name)
        return (struct config_line){.kind = CONFIG_BAD_SECTION, .cause = "expected [section]"};
    return (struct config_line){.kind = CONFIG_SECTION, .name = name};
}

/* A header that has lost a bracket must still end the section before it. */
static bool looks_like_section(const char *text)
{
    return *text == '[' || *text == '/' || strcspn(text, "[]") < strcspn(text, "=");
}

static struct config_line parse_pair(char *text)
{
    char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return (struct config_line){.kind = CONFIG_BAD_LINE, .cause = "expected key = value"};
    *equals = '\0';
    struct config_line line = {
        .kind = CONFIG_PAIR, .name = trim(text), .value = unquoted(equals + 1)};
    if (!line.value) {
        line.kind = CONFIG_BAD_LINE;
        line.cause = "expected a closing quote at the end of the value";
    }
    return line;
}

static struct config_line parse(char *text, bool too_long)
{
    /* What hides behind a buffer full of blanks may be a header. */
    bool section = !*text || looks_like_section(text);
    if (too_long)
        return (struct config_line){.kind = section ? CONFIG_BAD_SECTION : CONFIG_BAD_LINE,
                                    .cause = "the line is too long"};
    if (section)
        return parse_section(text);
    return parse_pair(text);
}

bool config_read(struct config_reader *reader, struct config_line *line)
{
    for (;;) {
        bool continued = reader->in_long_line;
        char *text = next_piece(reader);
        if (!text)
            break;
        if (continued)
            continue;
        reader->number++;
        text = trim(text);
        if (is_comment(text) || (!*text && !reader->in_long_line))
            continue;
        *line = parse(text, reader->in_long_line);
        line->number = reader->number;
        return true;
    }
    *line = (struct config_line){.kind = CONFIG_BAD_FILE, .cause = reader->failure};
    *reader = config_reader_on(reader->fd, reader->buffer, reader->size);
    reader->at_end = true;
    return line->cause != NULL;
}
