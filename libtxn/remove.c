#include "libtxn/remove.h"

#include "libtxn/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

struct removal {
    struct visitor visitor;
    int top, error;
    bool needs_another_pass;
};

static bool remove_entry(struct visitor *visitor, const struct entry *entry)
{
    struct removal *removal = (struct removal *)visitor;
    int flags = S_ISDIR(entry->status.stx_mode) ? AT_REMOVEDIR : 0;
    if (unlinkat(entry->node.parent, entry->node.name, flags) != 0 && errno != ENOENT &&
        !removal->error)
        removal->error = errno;
    return true;
}

/* A directory that is too deep to visit is moved to the top of the tree. */
static bool enter(struct visitor *visitor, const struct entry *entry)
{
    struct removal *removal = (struct removal *)visitor;
    char name[32];
    if (!S_ISDIR(entry->status.stx_mode) || entry->is_mount)
        return remove_entry(visitor, entry);
    if (entry->depth == 0)
        removal->top = entry->node.fd;
    if (entry->depth < MAX_DEPTH)
        return true;
    snprintf(name, sizeof name, "deep-%llu", (unsigned long long)entry->status.stx_ino);
    removal->needs_another_pass =
        renameat(entry->node.parent, entry->node.name, removal->top, name) == 0;
    return false;
}

bool remove_tree(int parent, const char *name)
{
    for (;;) {
        struct removal removal = {.visitor = {name, .makes_directories_writable = true,
                                              .enter = enter, .leave = remove_entry}};
        if (tree_visit_quietly(parent, name, &removal.visitor)) {
            errno = removal.error;
            return !removal.error;
        }
        if (!removal.needs_another_pass)
            return false;
    }
}
