#include "hardshim/util/descent.h"

#include "hardshim/util/cli.h"
#include "hardshim/util/json.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_DEPTH 512
#define PROGRESS_MS 200

struct descent {
    json_t *skipped; /* a set of mount points */
    int depth;
    DIR *open[MAX_DEPTH];
    size_t lengths[MAX_DEPTH]; /* of `path`, for each open directory */
    char path[MAX_DEPTH * (NAME_MAX + 1) + PATH_MAX];
    unsigned long directories;
    int64_t shown_at; /* 0 if no progress is shown */
    bool complete;
};

static bool is_local(const char *type)
{
    static const char others[] =
        " 9p afs autofs binfmt_misc bpf ceph cgroup cgroup2 cifs configfs debugfs devpts efivarfs"
        " fuse fusectl glusterfs gpfs lustre mqueue nfs nfs4 nfsd proc pstore rpc_pipefs"
        " securityfs selinuxfs smb3 sysfs tracefs virtiofs ";
    return !strstr(others, format(" %.*s ", (int)strcspn(type, "."), type));
}

/* By name, so that a server that does not answer is never asked. A later mount covers an earlier.
 */
static json_t *mounts_to_skip(void)
{
    json_t *skipped = allocated(json_object());
    FILE *table = setmntent("/proc/self/mounts", "re");
    if (!table)
        die("cannot read the list of mounts: %m; is /proc mounted?");
    for (const struct mntent *mount; (mount = getmntent(table));) {
        if (is_local(mount->mnt_type))
            json_object_del(skipped, mount->mnt_dir);
        else
            json_object_set_new_nocheck(skipped, mount->mnt_dir, json_true());
    }
    endmntent(table);
    return skipped;
}

static void complain(struct descent *descent)
{
    if (errno == ENOENT) /* it has just been removed */
        return;
    const char *cause = strerror(errno);
    say("cannot read %s: %s", quoted(descent->path), cause);
    descent->complete = false;
}

static void enter(struct descent *descent, int parent, const char *name)
{
    int fd = -1;
    errno = ENAMETOOLONG;
    if (descent->depth < MAX_DEPTH - 1)
        fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0) {
        complain(descent);
        return;
    }
    descent->open[descent->depth] = allocated(fdopendir(fd));
    descent->lengths[descent->depth++] = strlen(descent->path);
    descent->directories++;
    if (descent->shown_at && now_ms() - descent->shown_at >= PROGRESS_MS) {
        fprintf(stderr, "\033[K%lu directories so far\r", descent->directories);
        descent->shown_at = now_ms();
    }
}

/* Returns false at the end of the tree. */
static bool next(struct descent *descent, struct found_file *entry)
{
    while (descent->depth > 0) {
        DIR *directory = descent->open[descent->depth - 1];
        char *end = descent->path + descent->lengths[descent->depth - 1];
        *end = '\0';
        errno = 0;
        const struct dirent *found = readdir(directory);
        if (!found) {
            if (errno)
                complain(descent);
            closedir(descent->open[--descent->depth]);
        } else if (strcmp(found->d_name, ".") != 0 && strcmp(found->d_name, "..") != 0) {
            *end = '/';
            *(char *)mempcpy(end + 1, found->d_name, strnlen(found->d_name, NAME_MAX)) = '\0';
            *entry = (struct found_file){dirfd(directory), end + 1, descent->path, found->d_type};
            return true;
        }
    }
    return false;
}

bool descend(const char *top, void (*visit)(const struct found_file *entry, void *context),
             void *context)
{
    struct descent *descent = keep(calloc(1, sizeof *descent));
    descent->skipped = mounts_to_skip();
    descent->complete = true;
    if (isatty(STDERR_FILENO))
        descent->shown_at = now_ms() - PROGRESS_MS;
    if (strcmp(top, "/") != 0)
        snprintf(descent->path, PATH_MAX, "%s", top);
    enter(descent, AT_FDCWD, top);
    for (struct found_file entry; next(descent, &entry);) {
        struct stat status;
        if (entry.type == DT_UNKNOWN &&
            fstatat(entry.directory, entry.name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            entry.type = IFTODT(status.st_mode);
        if (entry.type == DT_UNKNOWN)
            complain(descent);
        else if (entry.type != DT_DIR)
            visit(&entry, context);
        else if (!json_object_get(descent->skipped, entry.path))
            enter(descent, entry.directory, entry.name);
    }
    if (descent->shown_at)
        fputs("\033[K", stderr);
    json_decref(descent->skipped);
    return descent->complete;
}
