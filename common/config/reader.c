#include "common/config/reader.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

struct config_reader config_reader_on(char *text, size_t length)
{
    struct config_reader reader = {.unread = text + length};
    text[length] = '\0';
    if (strlen(text) < length)
        reader.failure = CONFIG_HAS_NUL;
    else if (length > CONFIG_SIZE_LIMIT)
        reader.failure = CONFIG_TOO_LARGE;
    else
        reader.unread = text;
    return reader;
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

static struct config_line parse(char *text, size_t length)
{
    /* A long line may have been cut, and a header may hide behind its blanks. */
    bool is_header = !*text || looks_like_section(text);
    if (length > CONFIG_LINE_LIMIT)
        return (struct config_line){.kind = is_header ? CONFIG_BAD_SECTION : CONFIG_BAD_LINE,
                                    .cause = "the line is too long"};
    return is_header ? parse_section(text) : parse_pair(text);
}

bool config_read(struct config_reader *reader, struct config_line *line)
{
    while (*reader->unread) {
        char *text = reader->unread, *end = text + strcspn(text, "\r\n");
        size_t length = (size_t)(end - text);
        reader->unread = strncmp(end, "\r\n", 2) == 0 ? end + 2 : end + (*end != '\0');
        reader->number++;
        *end = '\0';
        text = trim(text);
        if (!is_comment(text) && (*text || length > CONFIG_LINE_LIMIT)) {
            *line = parse(text, length);
            line->number = reader->number;
            return true;
        }
    }
    *line = (struct config_line){.kind = CONFIG_BAD_FILE, .cause = reader->failure};
    reader->failure = NULL;
    return line->cause != NULL;
}
