#include "hardshim/race/calls.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <string.h>

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define SHORTEST_PART 3 /* random letters seldom have this many small ones after each capital */

struct node {
    const char *key;
    max_align_t record[];
};

static int compare(const void *one, const void *other)
{
    return strcmp(((const struct node *)one)->key, ((const struct node *)other)->key);
}

static struct node *node_of(void **table, const char *key, size_t size)
{
    struct node **found = tfind(&(struct node){key}, table, compare);
    if (found)
        return *found;
    struct node *node = keep(calloc(1, sizeof *node + size));
    node->key = format("%s", key);
    allocated(tsearch(node, table, compare));
    return node;
}

void *table_at(void **table, const char *key, size_t size)
{
    return node_of(table, key, size)->record;
}

const char *interned(const char *text)
{
    static void *texts;
    return node_of(&texts, text, 0)->key;
}

struct process *process_of(pid_t pid)
{
    static void *processes;
    return table_at(&processes, format("%d", pid), sizeof(struct process));
}

struct name *name_of(const char *text)
{
    static void *names;
    struct name *found = table_at(&names, text, sizeof(struct name));
    for (struct name *name = found; name && !name->text; name = name->parent) {
        name->text = interned(text);
        name->base = basename(name->text);
        int slash = (int)(name->base - name->text) - 1;
        text = slash > 0 ? format("%.*s", slash, text) : "/";
        name->parent = name->base[0] ? table_at(&names, text, sizeof *name) : NULL;
    }
    return found;
}

struct name *real_name(const char *path)
{
    char real[PATH_MAX];
    return realpath(path, real) ? name_of(real) : NULL;
}

bool matches(const char *glob, const char *text)
{
    return fnmatch(glob, text, FNM_EXTMATCH) == 0;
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

const char *pattern_of(const char *path, bool keeps_camel_case)
{
    char last[NAME_MAX + 1], result[sizeof last] = "", *out = result;
    snprintf(last, sizeof last, "%s", basename(path));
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
