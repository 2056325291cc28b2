#include "hardshim/util/event_line.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char *const keys[FIELD_COUNT] = {
    [FIELD_GUARD] = "guard",   [FIELD_EVENT] = "event",
    [FIELD_ACTION] = "action", [FIELD_EXECUTABLE] = "executable",
    [FIELD_LINK] = "link",     [FIELD_TARGET] = "target",
    [FIELD_PATH] = "path",     [FIELD_REASON] = "reason",
    [FIELD_PID] = "pid",       [FIELD_TRUNCATED] = "truncated",
    [FIELD_UID] = "uid",       [FIELD_DROPPED] = "dropped",
    [FIELD_TIME] = "time",     [FIELD_OWNER] = "owner"};

int64_t logged_number(const char *text)
{
    if (!text || !*text || strlen(text) > 18 || text[strspn(text, "0123456789")])
        return NO_NUMBER;
    return strtoll(text, NULL, 10);
}

/* The byte that `*at` stands for, or NUL if there is none. Moves `*at` past it. */
static char take_byte(char **at)
{
    char *text = *at;
    if (*text != '\\') {
        ++*at;
        return *text;
    }
    if (text[1] == '"' || text[1] == '\\') {
        *at += 2;
        return text[1];
    }
    if (text[1] != 'x' || !isxdigit((unsigned char)text[2]) || !isxdigit((unsigned char)text[3]))
        return '\0';
    *at += 4;
    char byte = (char)strtol((char[]){text[2], text[3], '\0'}, NULL, 16);
    /* No guard escapes a slash, but a forger who cannot write one would. */
    if (byte == '/')
        return '\0';
    return byte;
}

/* Returns NULL if the value is malformed. Otherwise moves the cursor to the next key. */
static const char *take_value(char **cursor)
{
    if (**cursor != '"')
        return strsep(cursor, " ");
    char *value = *cursor, *end = value, *at = value + 1;
    while (*at != '"')
        if (!(*end++ = take_byte(&at)))
            return NULL;
    *end = '\0';
    *cursor = at + 1;
    return *strsep(cursor, " ") ? NULL : value;
}

bool logged_parse(struct logged *logged, char *text)
{
    const char **fields = logged->fields;
    if (strncmp(text, "guard=", strlen("guard=")) != 0)
        return false;
    while (text && *text) {
        const char *key = strsep(&text, "=");
        const char *value = text ? take_value(&text) : NULL;
        if (!value || key[strspn(key, "abcdefghijklmnopqrstuvwxyz_0123456789")])
            return false;
        size_t field = 0;
        while (field < FIELD_COUNT && !(keys[field] && strcmp(key, keys[field]) == 0))
            field++;
        if (field == FIELD_COUNT)
            continue;
        /* A key comes twice where a half-written line has run into the next. */
        if (fields[field])
            return false;
        fields[field] = value;
    }
    return fields[FIELD_EVENT] && fields[FIELD_ACTION] && fields[FIELD_EXECUTABLE] &&
           logged_number(fields[FIELD_PID]) != NO_NUMBER &&
           logged_number(fields[FIELD_UID]) != NO_NUMBER;
}
