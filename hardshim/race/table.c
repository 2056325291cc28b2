#include "hardshim/race/table.h"

#include "hardshim/util/cli.h"

#include <search.h>
#include <stdio.h>
#include <string.h>

struct pair {
    const char *key;
    const void *value;
};

static int compare(const void *one, const void *other)
{
    return strcmp(((const struct pair *)one)->key, ((const struct pair *)other)->key);
}

void *table_get(const struct table *table, const char *key)
{
    struct pair **found = tfind(&(struct pair){.key = key}, &table->root, compare);
    return found ? (void *)(*found)->value : NULL;
}

static struct pair *pair_of(struct table *table, const char *key)
{
    struct pair **found = tfind(&(struct pair){.key = key}, &table->root, compare);
    if (found)
        return *found;
    struct pair *pair = keep(malloc(sizeof *pair));
    *pair = (struct pair){.key = format("%s", key)};
    allocated(tsearch(pair, &table->root, compare));
    return pair;
}

void table_set(struct table *table, const char *key, const void *value)
{
    pair_of(table, key)->value = value;
}

const char *interned(const char *text)
{
    static struct table texts;
    return pair_of(&texts, text)->key;
}

const char *pid_key(int pid)
{
    static char key[16];
    snprintf(key, sizeof key, "%d", pid);
    return key;
}
