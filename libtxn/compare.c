#include "libtxn/xattrs.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* Compares where `a` has data, and adds how much that is to `*total`. */
static bool data_is_in_both(int a, int b, off_t size, off_t *total)
{
    char first[8192], second[sizeof first];
    off_t at = 0, end;
    while ((end = next_data(a, size, &at)) > 0) {
        for (ssize_t count; at < end; at += count, *total += count) {
            count = pread(a, first, MIN(end - at, (off_t)sizeof first), at);
            if (count <= 0 || pread(b, second, (size_t)count, at) != count ||
                memcmp(first, second, (size_t)count) != 0)
                return false;
        }
    }
    return end == 0;
}

static bool have_same_data(int a, int b, off_t size)
{
    off_t compared = 0;
    return a >= 0 && b >= 0 && data_is_in_both(a, b, size, &compared) &&
           (compared == size || data_is_in_both(b, a, size, &compared));
}

static bool have_same_link_text(struct node a, struct node b)
{
    char first[PATH_MAX] = "", second[PATH_MAX] = "";
    return readlinkat(a.parent, a.name, first, sizeof first - 1) > 0 &&
           readlinkat(b.parent, b.name, second, sizeof second - 1) > 0 &&
           strcmp(first, second) == 0;
}

static bool have_same_contents(const struct entry *a, const struct entry *b)
{
    if ((a->status.stx_mode ^ b->status.stx_mode) & S_IFMT)
        return false;
    if (S_ISLNK(a->status.stx_mode))
        return have_same_link_text(a->node, b->node);
    if (S_ISREG(a->status.stx_mode))
        return a->status.stx_size == b->status.stx_size &&
               have_same_data(a->node.fd, b->node.fd, (off_t)a->status.stx_size);
    return a->status.stx_rdev_major == b->status.stx_rdev_major &&
           a->status.stx_rdev_minor == b->status.stx_rdev_minor;
}

enum comparison compare_entry(const struct entry *entry, int root, const char *path,
                              struct statx *status)
{
    struct entry a, b;
    enum comparison comparison = ALIKE;
    bool are_open = entry_open(&a, entry->node.parent, entry->node.name);
    are_open &= entry_open(&b, root, path);
    if (!are_open || !have_same_contents(&a, &b))
        comparison = OTHER_CONTENTS;
    else if (!flags_are_equal(a.node.fd, b.node.fd) || !xattrs_are_equal(a.node, b.node))
        comparison = OTHER_FLAGS_OR_XATTRS;
    *status = b.status;
    entry_close(&a);
    entry_close(&b);
    return comparison;
}
