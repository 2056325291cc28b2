#include "hardshim/race/decoy.h"

#include "hardshim/cli.h"
#include "libtxn/remove.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOBODY 65534

static const char *decoy, *planted_at;
static struct stat pristine;
static int planted = -1; /* pins the link, so that its inode number cannot be reused */

void decoy_start(const char *path)
{
    decoy = path;
}

static bool create_file(void)
{
    static const char contents[] = "# a decoy of hardshim race\n";
    int fd = open(decoy, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return fd >= 0 && write(fd, contents, strlen(contents)) > 0 && close(fd) == 0;
}

void decoy_create(bool as_folder)
{
    static const struct timespec long_ago[2] = {{.tv_sec = 1}, {.tv_sec = 1}};
    if (unlink(decoy) != 0 && errno == EISDIR)
        remove_tree(AT_FDCWD, decoy);
    bool made = as_folder ? mkdir(decoy, 0700) == 0 : create_file();
    if (!made || utimensat(AT_FDCWD, decoy, long_ago, 0) != 0 || stat(decoy, &pristine) != 0)
        die("cannot make the decoy %s: %m", quoted(decoy));
}

bool decoy_changed(void)
{
    struct stat now;
    return lstat(decoy, &now) != 0 || now.st_ino != pristine.st_ino ||
           now.st_size != pristine.st_size || now.st_mtime != pristine.st_mtime ||
           now.st_mode != pristine.st_mode || now.st_uid != pristine.st_uid;
}

static bool leads_to_decoy(int link)
{
    char target[PATH_MAX] = "";
    return readlinkat(link, "", target, sizeof target - 1) > 0 && strcmp(target, decoy) == 0;
}

bool decoy_plant(const char *path, bool foreign)
{
    if (symlink(decoy, path) != 0)
        return false;
    int link = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (link < 0)
        return false;
    if (!leads_to_decoy(link)) {
        close(link);
        errno = EEXIST;
        return false;
    }
    planted = link;
    planted_at = path;
    if (foreign && geteuid() == 0 && fchownat(link, "", NOBODY, NOBODY, AT_EMPTY_PATH) != 0)
        say("warning: the link at %s stays root's, which the guard trusts: %m", quoted(path));
    return true;
}

/* Another user may swap a directory on the way, so the check and the removal share a descriptor. */
void decoy_unplant(void)
{
    char path[PATH_MAX] = "";
    struct stat ours, there;
    if (planted < 0)
        return;
    bool named = readlink(format("/proc/self/fd/%d", planted), path, sizeof path - 1) > 0;
    const char *name = basename(format("%s", path));
    int directory = -1;
    if (named)
        directory = open(dirname(format("%s", path)), O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory >= 0 && fstat(planted, &ours) == 0 &&
        fstatat(directory, name, &there, AT_SYMLINK_NOFOLLOW) == 0 && ours.st_dev == there.st_dev &&
        ours.st_ino == there.st_ino) {
        if (unlinkat(directory, name, 0) != 0)
            say("warning: cannot remove the planted link %s: %m; remove it yourself", quoted(path));
        else if (strcmp(strrchr(path, '/'), strrchr(planted_at, '/')) != 0)
            say("warning: the command renamed the planted link to %s, which is now removed; run "
                "the command again to get that file back",
                quoted(path));
    }
    if (directory >= 0)
        close(directory);
    close(planted);
    planted = -1;
}
