/* A file is replaced by writing a new one, the draft, and renaming that over it.
 *
 * 1. The draft of a set-id program must be set-id before the rename. So each draft is made in a new
 *    staging directory that only root can enter: a kill leaves nothing that anyone else could run.
 * 2. The draft is complete and on disk before the rename, so a crash leaves the old file or the
 *    new. The rename is on disk before the caller takes its next step.
 * 3. Other users can create names in a sticky directory, so clean-up follows no link, and touches
 *    only directories that belong to root.
 * 4. Nothing that we create keeps an ACL from its directory, which could hide it from some users.
 *
 * Files are reached by name. The caller must know that only root can rename their directories.
 */
#include "hardshim/util/files.h"

#include "hardshim/util/cli.h"
#include "libtxn/xattrs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#define DRAFT "new"

char *no_names[1];

struct bytes read_all(int fd, const char *path)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        die("cannot read %s: %m", quoted(path));
    char *data = keep(calloc((size_t)status.st_size + 1, 1));
    ssize_t size = pread(fd, data, (size_t)status.st_size, 0);
    if (size != status.st_size)
        die("cannot read %s: %s", quoted(path), size < 0 ? strerror(errno) : "it is being written");
    return (struct bytes){data, (size_t)size};
}

bool write_all(int fd, struct bytes contents)
{
    for (size_t done = 0; done < contents.size;) {
        ssize_t count = write(fd, contents.data + done, contents.size - done);
        if (count < 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

char **files_matching(const char *pattern)
{
    glob_t *found = keep(calloc(1, sizeof *found));
    return glob(pattern, GLOB_BRACE | GLOB_NOESCAPE, NULL, found) == 0 ? found->gl_pathv : no_names;
}

char **names_add(char **list, const char *name)
{
    size_t count = 0;
    for (; list[count]; count++)
        if (strcmp(list[count], name) == 0)
            return list;
    list = grown(list, count, sizeof *list);
    list[count] = format("%s", name);
    return list;
}

char *directory_of(const char *path)
{
    return dirname(format("%s", path));
}

/* A read-only file system may have no fsync. */
void flush_to_disk(const char *path)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || (fsync(fd) != 0 && errno != EINVAL && errno != EROFS))
        die("cannot flush %s to disk: %m; check its file system", quoted(path));
    close(fd);
}

static bool remove_acl(int fd, const char *name)
{
    return fremovexattr(fd, name) == 0 || errno == ENODATA || errno == ENOTSUP;
}

void reset_permissions(const char *path, mode_t mode)
{
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || !remove_acl(fd, "system.posix_acl_access") ||
        !remove_acl(fd, "system.posix_acl_default") || fchmod(fd, mode) != 0)
        die("cannot set the permissions of %s: %m", quoted(path));
    close(fd);
}

void make_directory(const char *path, mode_t mode)
{
    if (mkdir(path, mode) == 0) {
        reset_permissions(path, mode);
        flush_to_disk(directory_of(path));
    } else if (errno != EEXIST) {
        die("cannot create %s: %m", quoted(path));
    }
}

/* The kernel derives these from the contents and the inode, so a new file gets its own. */
static bool is_digest(const char *name)
{
    return strcmp(name, "security.ima") == 0 || strcmp(name, "security.evm") == 0;
}

/* Writing and chown clear capabilities and set-id bits. So the order is contents, owner, extended
 * attributes, and last the mode. */
static void copy_attributes(int old, const struct stat *status, int draft, const char *path)
{
    struct xattr_name failed;
    if (fchown(draft, status->st_uid, status->st_gid) != 0)
        die("cannot keep the owner of %s: %m; it is unchanged", quoted(path));
    if (!xattrs_copy((struct node){.fd = old}, (struct node){.fd = draft}, is_digest, &failed))
        die("cannot keep the attribute %s of %s: %m; it is unchanged",
            *failed.text ? quoted(failed.text) : "list", quoted(path));
    if (futimens(draft, (struct timespec[]){status->st_atim, status->st_mtim}) != 0)
        die("cannot keep the times of %s: %m; it is unchanged", quoted(path));
}

static void remove_stage(int parent, const char *name)
{
    struct stat status;
    int stage = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (stage < 0)
        return;
    if (fstat(stage, &status) == 0 && status.st_uid == 0) {
        unlinkat(stage, DRAFT, 0);
        unlinkat(parent, name, AT_REMOVEDIR);
    }
    close(stage);
}

void drafts_remove(const char *directory)
{
    DIR *listing = opendir(directory);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (fnmatch(STAGE "??????", entry->d_name, 0) == 0)
            remove_stage(dirfd(listing), entry->d_name);
    closedir(listing);
}

static void remove_drafts_on_failure(int status, void *directory)
{
    if (status != 0)
        drafts_remove(directory);
}

const char *draft_write(const char *path, struct bytes contents, int old, const struct stat *status)
{
    on_exit(remove_drafts_on_failure, directory_of(path));
    const char *stage = mkdtemp(format("%s/" STAGE "XXXXXX", directory_of(path)));
    if (!stage)
        die("cannot write %s: %m; it is unchanged", quoted(path));
    reset_permissions(stage, 0700);
    const char *draft = format("%s/" DRAFT, stage);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || !write_all(fd, contents))
        die("cannot write %s: %m; it is unchanged", quoted(path));
    if (old >= 0)
        copy_attributes(old, status, fd, path);
    struct stat result;
    if (fchmod(fd, status->st_mode & ALLPERMS) != 0 || fstat(fd, &result) != 0 || fsync(fd) != 0 ||
        close(fd) != 0)
        die("cannot write %s: %m; it is unchanged", quoted(path));
    if ((result.st_mode ^ status->st_mode) & (S_ISUID | S_ISGID))
        die("cannot keep the set-id bits of %s; it is unchanged, so try again with CAP_FSETID",
            quoted(path));
    return draft;
}

void draft_commit(const char *draft, const char *path)
{
    if (rename(draft, path) != 0)
        die("cannot replace %s: %m; it is unchanged", quoted(path));
    drafts_remove(directory_of(path));
    flush_to_disk(directory_of(path));
}
