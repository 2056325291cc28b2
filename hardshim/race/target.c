#include "hardshim/race/target.h"

#include "common/fs/walk.h"
#include "hardshim/host/proc.h"
#include "hardshim/race/inputs.h"
#include "hardshim/race/name.h"
#include "hardshim/race/table.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/path.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACL_ENTRIES 512

static uid_t caller; /* of the call that is being resolved */

static bool trusts(uid_t owner)
{
    return owner == 0 || owner == caller;
}

static const char *account(uid_t uid)
{
    const struct passwd *entry = getpwuid(uid);
    return format("the account %s", entry ? entry->pw_name : format("%u", uid));
}

/* NULL for a group that stands for its directory's owner alone, as under umask 002. */
static const char *group_of(uid_t uid, gid_t gid)
{
    const struct passwd *owner = getpwuid(uid);
    const struct group *group = getgrgid(gid);
    bool is_owners = gid == uid;
    if (owner && group)
        is_owners = strcmp(owner->pw_name, group->gr_name) == 0;
    for (char **member = group ? group->gr_mem : NULL; member && *member; member++)
        is_owners &= owner && strcmp(*member, owner->pw_name) == 0;
    if (is_owners || gid == 0)
        return NULL;
    return format("the group %s", group ? group->gr_name : format("%u", gid));
}

/* With an ACL, the group's mode bits are only a mask for its entries. */
static const char *group_or_acl_of(const char *name, const struct inode *directory)
{
    struct {
        struct posix_acl_xattr_header header;
        struct posix_acl_xattr_entry entries[ACL_ENTRIES];
    } acl;
    ssize_t size = getxattr(name, "system.posix_acl_access", &acl, sizeof acl);
    const char *who = size > 0 ? NULL : group_of(directory->owner, directory->group);
    for (const struct posix_acl_xattr_entry *entry = acl.entries;
         !who && (char *)entry < (char *)&acl + size; entry++) {
        if (!(entry->e_perm & ACL_WRITE))
            continue;
        if (entry->e_tag == ACL_USER && !trusts(entry->e_id))
            who = account(entry->e_id);
        if (entry->e_tag == ACL_GROUP || entry->e_tag == ACL_GROUP_OBJ)
            who = group_of(directory->owner,
                           entry->e_tag == ACL_GROUP ? entry->e_id : directory->group);
    }
    return who;
}

/* Whether other accounts can get to the directory. A private one above it does not count if the
 * user named it: a test sets up a stand-in for /tmp or a home in such a scratch directory. */
static bool is_reachable(const char *directory)
{
    char name[PATH_MAX];
    struct stat status;
    snprintf(name, sizeof name, "%s", directory);
    while (cut_last_component(name))
        if (stat(name, &status) == 0 && trusts(status.st_uid) &&
            !(status.st_mode & (S_IXGRP | S_IXOTH)) &&
            (made_in_this_run(name) ||
             (!mentioned_by_user(name, false) && !is_stand_in_for_tmp(name))))
            return false;
    return true;
}

static const char *who_can_write(const char *name, const struct inode *directory)
{
    const char *who = NULL;
    if (directory->mode & S_IWOTH)
        who = "any account";
    else if (!trusts(directory->owner))
        who = account(directory->owner);
    else if (directory->mode & S_IWGRP)
        who = group_or_acl_of(name, directory);
    return who && is_reachable(name) ? who : NULL;
}

/* `entry` is NULL if it is missing. */
static struct weakness weakness_of(const char *name, const struct inode *directory,
                                   const struct inode *entry)
{
    char above[PATH_MAX];
    snprintf(above, sizeof above, "%s", name);
    const char *who = cut_last_component(above) ? who_can_write(above, directory) : NULL;
    if (!who)
        return (struct weakness){0};
    bool sticky = (directory->mode & S_ISVTX) && trusts(directory->owner);
    bool ours = sticky && entry && trusts(entry->owner);
    if (sticky && entry && !ours)
        who = account(entry->owner);
    return (struct weakness){interned(name), who, directory->mode & S_IWOTH, sticky, ours};
}

static void note_step(struct target *target, const struct walk *walk)
{
    struct weakness *kept = walk->remaining ? &target->ancestor : &target->last;
    bool is_settled = kept->who && !kept->is_own;
    if (is_settled || !directory_is_exposed(&walk->directory) || strcmp(walk->name, ".") == 0 ||
        strcmp(walk->name, "..") == 0 || !walk_absolute(walk, target->name, sizeof target->name))
        return;
    struct weakness found =
        weakness_of(target->name, &walk->directory, target->exists ? &walk->inode : NULL);
    if (found.who && !(found.is_own && walk->remaining))
        *kept = found;
}

static bool walk_noting(struct target *target, struct walk *walk)
{
    for (int error = walk_begin(walk); !error;) {
        walk_next(walk);
        error = walk_look(walk);
        if (walk->magic || (error && error != -ENOENT))
            return false;
        target->exists = !error;
        target->parent_exists = !walk->remaining;
        target->inode = target->exists ? walk->inode : (struct inode){0};
        note_step(target, walk);
        if (target->exists && walk_is_at_link(walk))
            error = walk_follow(walk);
        else if (target->exists && walk->remaining)
            error = walk_enter(walk);
        else
            return walk_absolute(walk, target->name, sizeof target->name);
    }
    return false;
}

/* A change to /proc/self/fd/N is a change to that descriptor. Returns NULL for any other call. */
static const char *descriptor_behind(const struct file_call *call)
{
    static const char prefix[] = "/proc/self/fd/";
    if (call->use != USE_ALTER || strncmp(call->path, prefix, strlen(prefix)) != 0)
        return NULL;
    const char *name = proc_link(call->pid, format("fd/%s", call->path + strlen(prefix)));
    return name[0] == '/' ? name : NULL;
}

bool target_of(const struct file_call *call, struct target *target)
{
    const char *behind = descriptor_behind(call);
    const char *base = behind ? behind : call->base, *path = behind ? "" : call->path;
    struct walk walk = {.start = AT_FDCWD,
                        .path = path[0] ? path : base,
                        .trusts = trusts,
                        .follows_last = call_follows(call),
                        .stops_at_parent = call->use == USE_MKDIR};
    caller = call->uid;
    target->ancestor = target->last = (struct weakness){0};
    if (walk.path[0] != '/' && (walk.start = open(base, O_PATH | O_CLOEXEC)) < 0)
        return false;
    bool resolved = walk_noting(target, &walk);
    walk_end(&walk);
    if (walk.start >= 0)
        close(walk.start);
    target->in_directory = target->last;
    if (!path[0]) /* a descriptor cannot be swapped */
        target->ancestor = target->last = (struct weakness){0};
    snprintf(target->directory, sizeof target->directory, "%s", resolved ? target->name : "");
    cut_last_component(target->directory);
    return resolved && !path_is_under(target->name, "/proc");
}

struct weakness own_folder_in_shared(const char *name, uid_t owner)
{
    char at[PATH_MAX], above[PATH_MAX];
    struct inode entry, directory;
    caller = owner;
    snprintf(at, sizeof at, "%s", name);
    snprintf(above, sizeof above, "%s", name);
    cut_last_component(above);
    while (cut_last_component(at) && cut_last_component(above)) {
        if (inode_at(AT_FDCWD, above, 0, &directory) || !(directory.mode & S_ISVTX) ||
            inode_at(AT_FDCWD, at, 0, &entry) || entry.owner != owner)
            continue;
        struct weakness found = weakness_of(at, &directory, &entry);
        if (found.is_own)
            return found;
    }
    return (struct weakness){0};
}

static bool is_system_directory(const char *path)
{
    static const char *const tops[] = {"/bin", "/boot", "/dev", "/etc",  "/lib", "/lib32", "/lib64",
                                       "/opt", "/proc", "/run", "/sbin", "/sys", "/usr",   "/var"};
    if (path_is_under(path, "/var/tmp") || path_is_under(path, "/dev/shm"))
        return false;
    for (size_t i = 0; i < sizeof tops / sizeof *tops; i++)
        if (path_is_under(path, tops[i]))
            return true;
    return strcmp(path, "/") == 0;
}

bool is_in_users_folder(const struct target *target)
{
    struct stat status;
    return stat(target->directory, &status) == 0 &&
           !(status.st_uid == 0 && is_system_directory(target->directory)) &&
           eaccess(target->directory, W_OK | X_OK) == 0 && !made_in_this_run(target->directory);
}
