/* Facts about a link's target, which say whether the link is fair.
 *
 * Why it is safe: each fact can only make a link fair, is read from the inode that the walk holds,
 * and stays false where it cannot be known.
 */
#include "common/fs/fs.h"
#include "common/fs/walk.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/walker.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define FAIRNESS_RULES                                                                             \
    (RULE_BIT(RULE_FOREIGN_LINK) | RULE_BIT(RULE_FOREIGN_READ) | RULE_BIT(RULE_SWAP))

char *walker_name_entry(struct walker *walker)
{
    struct text *names = &walker->names;
    if (!names->data)
        names->data = scratch_take();
    if (!names->data || names->length == SCRATCH_SIZE)
        return NULL;
    char *name = names->data + names->length;
    if (!walk_absolute(walker->walk, name, SCRATCH_SIZE - names->length))
        return NULL;
    names->length += strlen(name) + 1;
    return name;
}

static bool is_own_output(const struct inode *inode)
{
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        struct inode output;
        uint32_t terminal_settings[16];
        if (inode_of(fd, &output) == 0 && inode_same(&output, inode))
            return S_ISFIFO(inode->mode) ||
                   (S_ISCHR(inode->mode) && SYS(ioctl, fd, TCGETS, terminal_settings) == 0);
    }
    return false;
}

/* A container's log. With no descriptor to ask, a terminal is known by its major number. */
static bool is_output_of_process_1(const struct inode *inode)
{
    static const char outputs[][16] = {"/proc/1/fd/1", "/proc/1/fd/2"};
    unsigned major = inode->special >> 8 & 0xfff;
    bool is_terminal = S_ISCHR(inode->mode) && (major == 4 || major == 5 || major / 8 == 136 / 8);
    if (!(S_ISFIFO(inode->mode) || is_terminal) || !path_proc_is_mounted())
        return false;
    for (size_t i = 0; i < sizeof outputs / sizeof *outputs; i++) {
        struct inode output;
        if (inode_at(AT_FDCWD, outputs[i], 0, &output) == 0 && inode_same(&output, inode))
            return true;
    }
    return false;
}

/* For a dangling link, the line may name the file or its directory. */
static bool is_named(const char *link, char *target, bool missing)
{
    if (!link || !target)
        return false;
    if (settings_names_link(link, target))
        return true;
    char *slash = strrchr(target, '/');
    if (!missing || slash == target)
        return false;
    *slash = '\0';
    bool named = settings_names_link(link, target);
    *slash = '/';
    return named;
}

/* On overlayfs a file may show the device of its layer. */
static bool is_mounted_from_elsewhere(const struct walk *walk)
{
    struct statfs64 system = {0};
    if (walk->inode.device == walk->directory.device)
        return false;
    return sys_fstatfs(walk->entry, &system) != 0 || system.f_type != OVERLAYFS_SUPER_MAGIC;
}

/* The owner of a directory could as well rename such a file to the link's own name. */
static bool is_ours_in_fair_directory(struct walker *walker, uid_t owner)
{
    const struct walk *walk = walker->walk;
    const struct inode *file = &walk->inode, *directory = &walk->directory;
    if (!S_ISREG(file->mode) || (file->mode & (S_ISUID | S_ISGID)) || file->links > 1 ||
        file->owner != sys_geteuid() || is_mounted_from_elsewhere(walk))
        return false;
    bool fair = directory->owner == owner ||
                (!(directory->mode & S_ISVTX) && account_may(owner, W_OK | X_OK, walk, true));
    walker->link_count_in_doubt |= fair && walk->entry >= 0 && !has_no_other_link(walk);
    return fair && !walker->link_count_in_doubt;
}

/* Makes the current entry the link's target, or its directory if the entry is missing. Below a
 * directory that was reached through procfs, the link's owner may have mounted anything. */
void link_describe_target(struct walker *walker, struct link *link, bool through_procfs)
{
    const struct walk *walk = walker->walk;
    const struct inode *inode = walker->missing ? &walk->directory : &walk->inode;
    struct target *target = &link->target;
    bool in_doubt = through_procfs && S_ISDIR(inode->mode);
    *target = (struct target){.mode = inode->mode,
                              .holds_entry = walk->remaining,
                              .is_owners_own = !in_doubt && inode->owner == link->owner};
    if (target->is_owners_own && !(link->rules & ~FAIRNESS_RULES))
        return;
    char *name = walker_name_entry(walker);
    target->is_named = is_named(link->name, name, walker->missing);
    if (link->where != LINK_BEHIND_RESOLVED_NAME || !link->target_name)
        link->target_name = name;
    if (target->is_owners_own || target->is_named || in_doubt || !(link->rules & FAIRNESS_RULES) ||
        link->owner == UNKNOWN_UID)
        return;
    target->is_as_if_created =
        !walker->missing && !through_procfs && is_ours_in_fair_directory(walker, link->owner);

    bool writes = walker->call->acts & ACT_WRITES;
    if (S_ISDIR(inode->mode))
        target->owner_may_write = account_may(link->owner, W_OK | X_OK, walk, walker->missing);
    else if (writes && S_ISREG(inode->mode))
        target->owner_may_write = account_may(link->owner, R_OK | W_OK, walk, false);
    else if (writes)
        target->is_output =
            inode_is_null_device(inode) ||
            (!walker->facts.set_id && (is_own_output(inode) || is_output_of_process_1(inode)));
}
