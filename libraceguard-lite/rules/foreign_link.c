/* Rule `foreign-link`: a call that changes something, or takes a directory handle, does not follow
 * a symlink with an untrusted owner, at any component, unless that owner also owns what it leads
 * to. For a dangling link, that is the directory where the file would be created.
 *
 * It applies to root and set-id processes everywhere, and to others where the link is in a
 * world-writable directory. Links in procfs are exempt (the walk leaves those to the kernel), and
 * so is opening a link to /dev/null.
 */
#include "libraceguard-lite/rules/foreign_link.h"

#include "common/library.h"
#include "common/path.h"
#include "common/scratch.h"
#include "common/sys.h"
#include "common/trust.h"
#include "libraceguard-lite/verdict.h"

#include <errno.h>
#include <string.h>

struct pending_links {
    struct pending_link {
        uid_t owner;
        size_t remaining; /* of the path, once the link's text is used up */
        char *path;
    } stack[WALK_MAX_LINKS + 1];
    char paths[]; /* for the event; cut if they do not fit */
};

bool foreign_link_applies(const struct inode *link, const struct inode *directory)
{
    return !uid_is_trusted(link->owner) &&
           ((directory->mode & S_IWOTH) || process_is_set_id() || sys_geteuid() == 0);
}

int foreign_link_enter(struct foreign_links *links, const struct walk *walk)
{
    if (!links->pending && !(links->pending = scratch_take()))
        return -ENOMEM;
    char *end = (char *)links->pending + SCRATCH_SIZE;
    char *path = links->pending->paths;
    if (links->count) {
        path = strchr(links->pending->stack[links->count - 1].path, '\0');
        path += path + 1 < end;
    }
    path_absolute(walk->dir, walk->name, path, (size_t)(end - path));
    links->pending->stack[links->count++] =
        (struct pending_link){walk->inode.owner, walk->remaining, path};
    return 0;
}

int foreign_link_arrive(struct foreign_links *links, const struct walk *walk,
                        const struct inode *reached, struct name name, bool opens)
{
    while (links->count && links->pending->stack[links->count - 1].remaining >= walk->remaining) {
        const struct pending_link *link = &links->pending->stack[--links->count];
        if (link->owner == reached->owner || (opens && inode_is_null_device(reached)))
            continue;
        if (refuse(&(struct objection){
                .rule = "foreign-link",
                .name = name,
                .reason = "the link's owner does not own what it leads to; if that is intended, "
                          "add the owner to raceguard.trust in /etc/hardshim.conf",
                .link = link->path,
                .link_owner = link->owner}))
            return -EACCES;
    }
    return 0;
}

void foreign_link_end(struct foreign_links *links)
{
    scratch_return(links->pending);
}
