/* Follows a call's path, and finds who else could make it lead elsewhere. That goes by owners and
 * modes, not by the accounts that this machine happens to have.
 *
 * The path comes from the command, and is not trusted. So this only looks: it opens nothing but
 * with O_PATH, and gives up at a magic link, which would lead into our process and not the
 * caller's.
 */
#include "common/fs/walk.h"
#include "hardshim/host/proc.h"
#include "hardshim/race/calls.h"
#include "hardshim/util/path.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <pwd.h>
#include <regex.h>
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
static bool is_reachable(const struct name *directory)
{
    struct stat status;
    for (const struct name *above = directory->parent; above; above = above->parent) {
        if (stat(above->text, &status) != 0 || !trusts(status.st_uid) ||
            (status.st_mode & (S_IXGRP | S_IXOTH)))
            continue;
        bool is_named =
            above->in_arguments || is_in_an_argument(above->text) || is_stand_in_for_tmp(above);
        if (!is_named || made_in_this_run(above))
            return false;
    }
    return true;
}

/* `entry` is NULL if it is missing. */
static struct weakness weakness_of(struct name *name, const struct inode *directory,
                                   const struct inode *entry)
{
    const char *who = NULL;
    if (directory->mode & S_IWOTH)
        who = "any account";
    else if (!trusts(directory->owner))
        who = account(directory->owner);
    else if (directory->mode & S_IWGRP)
        who = group_or_acl_of(name->parent->text, directory);
    if (!who || !is_reachable(name->parent))
        return (struct weakness){0};
    bool sticky = (directory->mode & S_ISVTX) && trusts(directory->owner);
    bool ours = sticky && entry && trusts(entry->owner);
    if (sticky && entry && !ours)
        who = account(entry->owner);
    return (struct weakness){name, who, directory->mode & S_IWOTH, sticky, ours};
}

static struct name *name_at(const struct walk *walk)
{
    char text[PATH_MAX];
    return walk_absolute(walk, text, sizeof text) ? name_of(text) : NULL;
}

static void note_step(struct file_call *call, const struct walk *walk)
{
    struct weakness *kept = walk->remaining ? &call->ancestor : &call->last;
    bool is_settled = kept->who && !kept->is_own;
    if (is_settled || !directory_is_exposed(&walk->directory) || matches(".?(.)", walk->name))
        return;
    struct name *name = name_at(walk);
    if (!name || !name->parent)
        return;
    struct weakness found = weakness_of(name, &walk->directory, call->exists ? &walk->inode : NULL);
    if (found.who && !(found.is_own && walk->remaining))
        *kept = found;
}

static struct name *walk_noting(struct file_call *call, struct walk *walk)
{
    for (int error = walk_begin(walk); !error;) {
        walk_next(walk);
        error = walk_look(walk);
        if (walk->magic || (error && error != -ENOENT))
            return NULL;
        call->exists = !error;
        call->parent_exists = !walk->remaining;
        call->inode = call->exists ? walk->inode : (struct inode){0};
        note_step(call, walk);
        if (call->exists && walk_is_at_link(walk))
            error = walk_follow(walk);
        else if (call->exists && walk->remaining)
            error = walk_enter(walk);
        else
            return name_at(walk);
    }
    return NULL;
}

/* The text of a link in /proc may name another file here, if it is from another mount namespace or
 * the file was removed. */
static bool is_same_file(const char *link, const char *text)
{
    struct stat one, other;
    return text[0] == '/' && stat(link, &one) == 0 && lstat(text, &other) == 0 &&
           one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

/* /proc/self/fd/3/file is "file" from the caller's descriptor 3, and a change of /proc/self/fd/3
 * is a change of that descriptor. The same goes for the caller's other links in /proc. */
static void start_at_proc_link(struct file_call *call)
{
    enum { WHOLE, PID = 3, LINK, PARTS };
    static regex_t prefix;
    regmatch_t parts[PARTS];
    if (!prefix.re_nsub)
        regcomp(&prefix, "^/(dev|proc/(self|thread-self|([0-9]+)))/(cwd|root|fd/[0-9]+)(/+|$)",
                REG_EXTENDED);
    if (regexec(&prefix, call->path, PARTS, parts, 0) != 0)
        return;
    const char *rest = call->path + parts[WHOLE].rm_eo;
    long pid = parts[PID].rm_so < 0 ? call->pid : strtol(call->path + parts[PID].rm_so, NULL, 10);
    const char *link =
        format("%.*s", parts[LINK].rm_eo - parts[LINK].rm_so, call->path + parts[LINK].rm_so);
    const char *base = proc_link((pid_t)pid, link);
    if ((rest[0] || call->use == USE_ALTER) &&
        is_same_file(format("/proc/%ld/%s", pid, link), base)) {
        call->base = interned(base);
        call->path = interned(rest);
    }
}

bool call_resolve(struct file_call *call)
{
    start_at_proc_link(call);
    struct walk walk = {.start = AT_FDCWD,
                        .path = call->path[0] ? call->path : call->base,
                        .trusts = trusts,
                        .follows_last = call_follows(call),
                        .stops_at_parent = call->use == USE_MKDIR};
    caller = call->uid;
    if (walk.path[0] != '/' && (walk.start = open(call->base, O_PATH | O_CLOEXEC)) < 0)
        return false;
    call->name = walk_noting(call, &walk);
    walk_end(&walk);
    if (walk.start >= 0)
        close(walk.start);
    if (!call->name || path_is_under(call->name->text, "/proc"))
        return false;
    call->directory = call->name->parent ? call->name->parent : call->name;
    call->in_directory = call->last;
    if (!call->path[0]) /* a descriptor cannot be swapped */
        call->ancestor = call->last = (struct weakness){0};
    bool is_free = call->parent_exists && !call->exists;
    call->misses = is_free && !call_changes(call);
    call->creates =
        call->use == USE_REPLACE || (is_free && (call->use == USE_MAKE || (call->flags & O_CREAT)));
    return true;
}

struct weakness own_folder_in_shared(const struct file_call *call)
{
    struct inode entry, directory;
    caller = call->uid;
    for (struct name *at = call->directory; at->parent; at = at->parent) {
        if (inode_at(AT_FDCWD, at->parent->text, 0, &directory) || !(directory.mode & S_ISVTX) ||
            inode_at(AT_FDCWD, at->text, 0, &entry) || entry.owner != caller)
            continue;
        struct weakness found = weakness_of(at, &directory, &entry);
        if (found.is_own)
            return found;
    }
    return (struct weakness){0};
}
