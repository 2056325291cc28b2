#include "hardshim/host/wrapped/attributes.h"

#include "hardshim/util/cli.h"
#include "libtxn/xattrs.h"

#include <errno.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#define IMA_SIGNATURE 3

bool attributes_have_signature(int fd)
{
    static char value[XATTR_SIZE_MAX];
    return fgetxattr(fd, "security.ima", value, sizeof value) > 0 && value[0] == IMA_SIGNATURE;
}

/* The kernel derives these attributes from the contents and the inode, so a new file gets its own.
 */
static bool is_digest(const char *name)
{
    return strcmp(name, "security.ima") == 0 || strcmp(name, "security.evm") == 0;
}

static void copy_extended(int from, int to, const char *path)
{
    struct xattr_name failed;
    if (xattrs_copy((struct node){.fd = from}, (struct node){.fd = to}, is_digest, &failed))
        return;
    if (!*failed.text)
        die("cannot list the attributes of %s: %m; it is unchanged", quoted(path));
    die("cannot keep the attribute %s of %s: %m; it is unchanged", quoted(failed.text),
        quoted(path));
}

/* chown clears capabilities and set-id bits, so it comes first. */
void attributes_copy(int from, const struct stat *status, int to, const char *path)
{
    if (fchown(to, status->st_uid, status->st_gid) != 0)
        die("cannot keep the owner of %s: %m; it is unchanged", quoted(path));
    if (fremovexattr(to, "system.posix_acl_access") != 0 && errno != ENODATA && errno != ENOTSUP)
        die("cannot shed the directory's default ACL for %s: %m; it is unchanged", quoted(path));
    copy_extended(from, to, path);

    struct stat result;
    const struct timespec times[] = {status->st_atim, status->st_mtim};
    if (futimens(to, times) != 0 || fchmod(to, status->st_mode & ALLPERMS) != 0 ||
        fstat(to, &result) != 0)
        die("cannot keep the mode and times of %s: %m; it is unchanged", quoted(path));
    if (result.st_mode != status->st_mode)
        die("cannot keep the set-id bits of %s; it is unchanged, so try again with CAP_FSETID",
            quoted(path));
}
