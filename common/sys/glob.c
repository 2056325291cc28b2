#include "common/sys/text.h"

#include <stddef.h>

/* Returns what follows the set's `]`, or NULL if it has none. */
static const char *match_set(const char *set, unsigned char byte, bool *matched)
{
    bool negated = *set == '!' || *set == '^';
    bool found = false;
    set += negated;
    for (const char *first = set; *set && (*set != ']' || set == first); set++) {
        unsigned char low = (unsigned char)*set;
        if (set[1] == '-' && set[2] && set[2] != ']')
            set += 2;
        found |= low <= byte && byte <= (unsigned char)*set;
    }
    *matched = found != negated;
    return *set ? set + 1 : NULL;
}

/* Returns what follows the pattern's first element if that matches `byte`, otherwise NULL. */
static const char *match_one(const char *pattern, char byte)
{
    if (*pattern == '?')
        return pattern + 1;
    if (*pattern == '[') {
        bool matched;
        const char *next = match_set(pattern + 1, (unsigned char)byte, &matched);
        if (next)
            return matched ? next : NULL;
    }
    if (*pattern == '\\' && pattern[1])
        pattern++;
    return *pattern == byte ? pattern + 1 : NULL;
}

/* Only the latest `*` is ever retried, so no pattern takes exponential time. */
bool glob_match(const char *pattern, const char *text)
{
    const char *after_star = NULL;
    const char *retry = NULL;
    while (*text) {
        const char *next;
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if ((next = match_one(pattern, *text))) {
            pattern = next;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    while (*pattern == '*')
        pattern++;
    return *pattern == '\0';
}
