#include "hardshim/jail/learn/lines.h"

#include "hardshim/jail/learn/record.h"
#include "hardshim/jail/learn/risks.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/path.h"

#include <string.h>

#define MAX_LINES_PER_DIRECTORY 32

void lines_add(struct lines *lines, struct line line)
{
    line.risk = risk_of_sharing(line.source, line.writable);
    if ((lines->count & (lines->count - 1)) == 0)
        lines->at = allocated(reallocarray(lines->at, 2 * lines->count + 1, sizeof line));
    lines->at[lines->count++] = line;
}

/* A directory comes just before all that is in it, and of two equal paths the writable one first.
 */
static int by_target(const void *first, const void *second)
{
    const struct line *one = first, *other = second;
    const unsigned char *a = (const void *)one->target, *b = (const void *)other->target;
    while (*a && *a == *b)
        a++, b++;
    if (*a == *b)
        return other->writable - one->writable;
    return (*a == '/' ? 1 : *a * 2) - (*b == '/' ? 1 : *b * 2);
}

/* Lines with a risk come last, apart from the others, and so cover only their like. */
static int by_risk_and_target(const void *first, const void *second)
{
    const struct line *a = first, *b = second;
    int order = strcmp(a->risk ? a->risk : "", b->risk ? b->risk : "");
    return order ? order : by_target(a, b);
}

static bool covers(const struct line *outer, const struct line *inner)
{
    return outer && outer->risk == inner->risk && path_is_under(inner->target, outer->target);
}

static void drop_covered(struct lines *lines)
{
    size_t kept = 0;
    const struct line *outer[2] = {NULL, NULL}; /* the last read-only and writable ones kept */
    for (size_t i = 0; i < lines->count; i++) {
        struct line line = lines->at[i];
        if (covers(outer[true], &line) || covers(outer[line.writable], &line))
            continue;
        lines->at[kept] = line;
        outer[line.writable] = &lines->at[kept++];
    }
    lines->count = kept;
}

static size_t depth_of(const char *path)
{
    size_t depth = 0;
    for (; *path; path++)
        depth += *path == '/';
    return depth;
}

/* The line for the directory at `depth` above this one. Its target is NULL if there is none. */
static struct line directory_above(struct line line, size_t depth)
{
    size_t source = strlen(line.source), target = strlen(line.target);
    for (size_t steps = depth_of(line.target); steps > depth; steps--) {
        size_t cut =
            target - (size_t)((const char *)memrchr(line.target, '/', target) - line.target);
        if (cut >= source ||
            memcmp(line.source + source - cut, line.target + target - cut, cut) != 0)
            return (struct line){0};
        source -= cut, target -= cut;
    }
    line.source = format("%.*s", (int)source, line.source);
    line.target = format("%.*s", (int)target, line.target);
    return line;
}

/* A read-only share of a cache would stop the writes that went into the jail's own. */
static bool may_merge_into(const struct line *directory)
{
    return depth_of(directory->target) > 1 &&
           risk_of_sharing(directory->source, directory->writable) == directory->risk &&
           (directory->writable || !strstr(directory->target, "/.") ||
            !learn_has(WROTE_BELOW, directory->target));
}

/* A merged line is never riskier than those that it replaces, nor writable where they were not. */
static void merge_at_depth(struct lines *lines, size_t depth)
{
    size_t kept = 0;
    for (size_t i = 0, end; i < lines->count; i = end) {
        struct line directory = directory_above(lines->at[i], depth);
        size_t alike = 0;
        directory.merged = 0;
        for (end = i; end == i || (end < lines->count && directory.target &&
                                   covers(&directory, &lines->at[end]));
             end++)
            if (lines->at[end].writable == directory.writable) {
                alike++;
                directory.merged += lines->at[end].merged ? lines->at[end].merged : 1;
            }
        bool merges = alike > MAX_LINES_PER_DIRECTORY && may_merge_into(&directory);
        size_t first = kept;
        for (size_t j = i; j < end; j++)
            if (!merges || j == i || lines->at[j].writable != directory.writable)
                lines->at[kept++] = lines->at[j];
        if (merges)
            lines->at[first] = directory;
    }
    lines->count = kept;
}

void lines_shorten(struct lines *lines)
{
    size_t depth = 0;
    if (!lines->count)
        return;
    qsort(lines->at, lines->count, sizeof *lines->at, by_risk_and_target);
    drop_covered(lines);
    for (size_t i = 0; i < lines->count; i++)
        if (depth_of(lines->at[i].target) > depth)
            depth = depth_of(lines->at[i].target);
    while (depth-- > 1 && lines->count > MAX_LINES_PER_DIRECTORY)
        merge_at_depth(lines, depth);
    drop_covered(lines);
}
