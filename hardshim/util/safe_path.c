/* Checks that only root can replace a file, or anything on the path to it.
 *
 * The components are checked in order from "/", through every symlink. One that passes belongs to
 * root, in a directory where only root can rename it, so it cannot be swapped while the later ones
 * are checked, or afterwards. The owners and modes that a file system reports are believed.
 */
#include "common/fs/walk.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/files.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

static const char *whole_path;
static uid_t allowed_owner;

static bool is_root(uid_t uid)
{
    return uid == 0;
}

/* If an ACL lets another user write, its mask shows that in the group bits. */
static bool check_component(const struct walk *walk)
{
    char name[PATH_MAX] = "";
    mode_t mode = walk->inode.mode;
    uid_t uid = walk->inode.owner;
    walk_absolute(walk, name, sizeof name);
    if (uid != 0 && !(S_ISREG(mode) && uid == allowed_owner))
        die("an untrusted user could replace %s: %s belongs to uid %u; give it to root, or install "
            "the file where only root can write",
            quoted(whole_path), quoted(name), uid);
    if ((mode & (S_IWGRP | S_IWOTH)) && !S_ISLNK(mode) && !(S_ISDIR(mode) && (mode & S_ISVTX)))
        die("an untrusted user could replace %s: %s is writable by %s; use 'chmod go-w' on it, or "
            "install the file where only root can write",
            quoted(whole_path), quoted(name), mode & S_IWOTH ? "everyone" : "its group");
    return true;
}

void require_safe_path(const char *path, uid_t owner)
{
    whole_path = path;
    allowed_owner = owner;
    /* The "." makes the root directory a component too. */
    const char *start = *path == '/' ? "" : keep(get_current_dir_name());
    struct walk walk = {.start = AT_FDCWD,
                        .path = format("/.%s/%s", start, path),
                        .trusts = is_root,
                        .follows_last = true};
    int error = walk_to_end(&walk, check_component);
    walk_end(&walk);
    if (error)
        die("cannot examine %s: %s; check the name", quoted(path), strerror(-error));
}
