#include "hardshim/race/name.h"

#include "hardshim/race/table.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define SHORTEST_PART 3 /* random letters seldom have this many small ones after each capital */

bool cut_last_component(char *name)
{
    char *slash = strrchr(name, '/');
    if (!slash || !name[1])
        return false;
    slash[slash == name] = '\0';
    return true;
}

/* How much of a word reads as camel case, if only digits follow that; otherwise 0. */
static size_t readable_length(const char *word, size_t length)
{
    size_t end = 0;
    while (isalpha((unsigned char)word[end])) {
        end += isupper((unsigned char)word[end]) != 0;
        if (strspn(word + end, LOWER) < SHORTEST_PART)
            return 0;
        end += strspn(word + end, LOWER);
    }
    return end > SHORTEST_PART && end + strspn(word + end, "0123456789") == length ? end : 0;
}

static const char *pattern(const char *name, bool keeps_camel_case)
{
    char last[NAME_MAX + 1], result[sizeof last] = "", *out = result;
    snprintf(last, sizeof last, "%s", basename(name));
    for (const char *at = last; *at;) {
        size_t length = 0;
        while (isalnum((unsigned char)at[length]))
            length++;
        length += !length;
        size_t kept = length;
        if (length > 3 && strncmp(at, "tmp", 3) == 0)
            kept = 0;
        else if (isalnum((unsigned char)*at) && strspn(at, LOWER) < length)
            kept = keeps_camel_case ? readable_length(at, length) : 0;
        out = stpcpy(mempcpy(out, at, kept), kept < length ? "*" : "");
        at += length;
    }
    return interned(result);
}

const char *pattern_of(const char *name)
{
    return pattern(name, false);
}

const char *camel_case_pattern_of(const char *name)
{
    return pattern(name, true);
}
