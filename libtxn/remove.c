#include "libtxn/tree.h"

#include <errno.h>
#include <unistd.h>

/* A directory that is too deep to visit is moved to the top of the tree, for another pass. */
static bool move_to_top(const struct entry *entry)
{
    char name[32];
    const struct entry *top = entry;
    while (top->parent)
        top = top->parent;
    snprintf(name, sizeof name, "deep-%llu", (unsigned long long)entry->status.stx_ino);
    return renameat(entry->node.parent, entry->node.name, top->node.fd, name) == 0;
}

bool remove_tree(int parent, const char *name)
{
    int error = 0;
    for (bool needs_pass = true; needs_pass;) {
        struct traversal walk = {parent, name, .flags = MAKE_WRITABLE | POSTORDER};
        needs_pass = false;
        error = 0;
        for (const struct entry *entry; !needs_pass && (entry = traversal_next(&walk));) {
            int flags = S_ISDIR(entry->status.stx_mode) ? AT_REMOVEDIR : 0;
            if (flags && !entry->is_mount && !entry->is_postorder)
                needs_pass = entry->depth == MAX_DEPTH && move_to_top(entry);
            else if (unlinkat(entry->node.parent, entry->node.name, flags) != 0 && !error &&
                     errno != ENOENT)
                error = errno;
        }
        if (!traversal_end(&walk))
            error = walk.error;
    }
    errno = error;
    return !error;
}
