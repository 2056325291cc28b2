/* Keeps the list of shares short: a line goes if another covers it, and many in one directory
 * become one for that directory, from the deepest directories up. */
#include "hardshim/jail/learn/learn.h"

#include <jansson.h>
#include <string.h>

#define MAX_LINES_PER_DIRECTORY 32

struct line *lines;
size_t line_count;
static json_t *written; /* the paths are the keys */

void note_write_in_home(const char *path)
{
    written = written ? written : json_object();
    for (; path_is_under(path, SCRATCH) && !was_written_in_home(path); path = parent_path(path))
        json_object_set_new_nocheck(written, path, json_null());
}

bool was_written_in_home(const char *path)
{
    return json_object_get(written, path);
}

void lines_add(struct line line)
{
    line.risk = risk_of_sharing(line.source, line.writable);
    lines = grown(lines, line_count, sizeof line);
    lines[line_count++] = line;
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

static void drop_covered(void)
{
    size_t kept = 0;
    const struct line *outer[2] = {NULL, NULL}; /* the last read-only and writable ones kept */
    for (size_t i = 0; i < line_count; i++) {
        struct line line = lines[i];
        if (covers(outer[true], &line) || covers(outer[line.writable], &line))
            continue;
        lines[kept] = line;
        outer[line.writable] = &lines[kept++];
    }
    line_count = kept;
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
            !was_written_in_home(directory->target));
}

/* A merged line is never riskier than those that it replaces, nor writable where they were not. */
static void merge_at_depth(size_t depth)
{
    size_t kept = 0;
    for (size_t i = 0, end; i < line_count; i = end) {
        struct line directory = directory_above(lines[i], depth);
        size_t alike = 0;
        directory.merged = 0;
        for (end = i;
             end == i || (end < line_count && directory.target && covers(&directory, &lines[end]));
             end++)
            if (lines[end].writable == directory.writable) {
                alike++;
                directory.merged += lines[end].merged ? lines[end].merged : 1;
            }
        bool merges = alike > MAX_LINES_PER_DIRECTORY && may_merge_into(&directory);
        size_t first = kept;
        for (size_t j = i; j < end; j++)
            if (!merges || j == i || lines[j].writable != directory.writable)
                lines[kept++] = lines[j];
        if (merges)
            lines[first] = directory;
    }
    line_count = kept;
}

void lines_shorten(void)
{
    size_t depth = 0;
    if (!line_count)
        return;
    qsort(lines, line_count, sizeof *lines, by_risk_and_target);
    drop_covered();
    for (size_t i = 0; i < line_count; i++)
        if (depth_of(lines[i].target) > depth)
            depth = depth_of(lines[i].target);
    while (depth-- > 1 && line_count > MAX_LINES_PER_DIRECTORY)
        merge_at_depth(depth);
    drop_covered();
}
