#include "hardshim/host/tree.h"

#include "hardshim/util/cli.h"
#include "hardshim/util/path.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define LONGEST_PATH 30000

struct walk {
    tree_visitor *visit;
    void *context;
    char path[LONGEST_PATH + sizeof "/" + NAME_MAX];
    size_t depth;
    struct {
        DIR *stream;
        size_t path_length;
    } open[LONGEST_PATH / 2 + 1];
};

/* The mount points of network, FUSE and kernel file systems, as the keys of an object. A later
 * mount covers an earlier one, and the root is never left out. */
static json_t *skipped_mounts(void)
{
    static const char types[] =
        " 9p afs autofs binfmt_misc bpf ceph cgroup cgroup2 cifs configfs debugfs devpts efivarfs"
        " fuse fusectl glusterfs gpfs lustre mqueue nfs nfs4 nfsd proc pstore rpc_pipefs"
        " securityfs selinuxfs smb3 sysfs tracefs virtiofs ";
    static json_t *skipped;
    if (skipped)
        return skipped;
    skipped = allocated(json_object());
    FILE *table = setmntent("/proc/self/mounts", "re");
    if (!table)
        die("cannot read the list of mounts: %m; is /proc mounted?");
    for (const struct mntent *mount; (mount = getmntent(table));) {
        const char *type = format(" %.*s ", (int)strcspn(mount->mnt_type, "."), mount->mnt_type);
        if (strstr(types, type) && strcmp(mount->mnt_dir, "/") != 0)
            json_object_set_new_nocheck(skipped, mount->mnt_dir, json_true());
        else
            json_object_del(skipped, mount->mnt_dir);
    }
    endmntent(table);
    return skipped;
}

bool path_is_local(const char *path)
{
    const char *mount_point;
    const json_t *unused;
    json_object_foreach(skipped_mounts(), mount_point, unused)
    {
        if (path_is_under(path, mount_point))
            return false;
    }
    return true;
}

static void report_error(const struct walk *walk, int error)
{
    if (error && error != ENOENT)
        walk->visit(&(struct tree_entry){.path = walk->path, .error = error}, walk->context);
}

/* Visits the file at walk->path, and opens it if it is a directory to enter. Returns an errno. */
static int visit_file(struct walk *walk, int directory, const char *name, unsigned char type)
{
    struct stat status;
    if (type == DT_UNKNOWN) {
        if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            return errno;
        type = IFTODT(status.st_mode);
    }
    struct tree_entry entry = {directory, name, walk->path, type, 0};
    if (!walk->visit(&entry, walk->context) || type != DT_DIR)
        return 0;
    if (strlen(walk->path) > LONGEST_PATH)
        return ENAMETOOLONG;
    int fd = openat(directory, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return errno;
    walk->open[walk->depth].stream = allocated(fdopendir(fd));
    walk->open[walk->depth++].path_length = strlen(walk->path);
    return 0;
}

/* Takes the next name from the deepest open directory, or closes that at its end. */
static void step(struct walk *walk)
{
    DIR *stream = walk->open[walk->depth - 1].stream;
    char *end = walk->path + walk->open[walk->depth - 1].path_length;
    *end = '\0';
    errno = 0;
    const struct dirent *file = readdir(stream);
    if (!file) {
        report_error(walk, errno);
        closedir(stream);
        walk->depth--;
        return;
    }
    if (strcmp(file->d_name, ".") == 0 || strcmp(file->d_name, "..") == 0)
        return;
    snprintf(end, sizeof "/" + NAME_MAX, "%s%s", end[-1] == '/' ? "" : "/", file->d_name);
    if (!json_object_get(skipped_mounts(), walk->path))
        report_error(walk, visit_file(walk, dirfd(stream), file->d_name, file->d_type));
}

void tree_walk(const char *top, tree_visitor *visit, void *context)
{
    /* Each level holds a descriptor. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

    struct walk *walk = allocated(calloc(1, sizeof *walk));
    walk->visit = visit;
    walk->context = context;
    snprintf(walk->path, LONGEST_PATH, "%s", top);
    report_error(walk, visit_file(walk, AT_FDCWD, top, DT_UNKNOWN));
    while (walk->depth)
        step(walk);
    free(walk);
}
