/* Parses an event line, as docs/events.md describes it. Any user may have written the line, so one
 * that is malformed, or has a key twice, is no event. formats.c decides who sent it.
 */
#include "hardshim/events/events.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

int64_t event_line_number(const char *text)
{
    if (!text || !*text || strlen(text) > 18 || text[strspn(text, "0123456789")])
        return -1;
    return strtoll(text, NULL, 10);
}

/* Returns NULL if the value is malformed. Otherwise moves the cursor to the next key. */
static const char *take_value(char **cursor)
{
    if (**cursor != '"')
        return strsep(cursor, " ");
    char *value = *cursor, *end = value, *at = value + 1;
    for (; *at != '"'; at++, end++) {
        if (*at && *at != '\\') {
            *end = *at;
        } else if (*at && (at[1] == '"' || at[1] == '\\')) {
            *end = *++at;
        } else if (*at && at[1] == 'x' && isxdigit((uint8_t)at[2]) && isxdigit((uint8_t)at[3])) {
            *end = (char)strtol((char[]){at[2], at[3], '\0'}, NULL, 16);
            at += 3;
            /* No guard escapes a slash, but a forger who cannot write one would. */
            if (!*end || *end == '/')
                return NULL;
        } else {
            return NULL;
        }
    }
    *end = '\0';
    *cursor = at + 1;
    return *strsep(cursor, " ") ? NULL : value;
}

bool event_line_parse(struct event_line *line, char *text)
{
    const struct {
        const char *key, **value;
    } fields[] = {
        {"guard", &line->guard},     {"event", &line->event},   {"action", &line->action},
        {"pid", &line->pid},         {"uid", &line->uid},       {"executable", &line->executable},
        {"link", &line->link},       {"target", &line->target}, {"owner", &line->owner},
        {"path", &line->path},       {"reason", &line->reason}, {"truncated", &line->truncated},
        {"dropped", &line->dropped}, {"time", &line->time}};
    if (strncmp(text, "guard=", strlen("guard=")) != 0)
        return false;
    while (text && *text) {
        const char *key = strsep(&text, "=");
        const char *value = text ? take_value(&text) : NULL;
        if (!value || key[strspn(key, "abcdefghijklmnopqrstuvwxyz_0123456789")])
            return false;
        for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
            if (strcmp(key, fields[i].key) != 0)
                continue;
            /* A key comes twice where a half-written line has run into the next. */
            if (*fields[i].value)
                return false;
            *fields[i].value = value;
            break;
        }
    }
    return line->event && line->action && line->executable && event_line_number(line->pid) >= 0 &&
           event_line_number(line->uid) >= 0;
}
