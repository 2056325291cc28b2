/* A mount belongs to a file, not to its name. When someone outside replaces or removes the file,
 * the kernel drops the mount, and the jail would see the next file of that name as it is.
 *
 * 1. The watcher joins the jail's mount namespace but not its pid namespace, so nothing in the jail
 *    can see or signal it. It can reach no file but the jail's.
 * 2. inotify tells it of each new name on the way to a path, and it mounts over that path again.
 *    The file is uncovered for as long as that takes.
 * 3. It pins the directories on the way. Otherwise the program could rename one of them, and put
 *    its own in that place.
 * 4. On any error it exits, which ends the jail.
 */
#include "common/sys/libc.h"
#include "hardshim/jail/launch/launch.h"
#include "hardshim/jail/mounts/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/nsfs.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>

/* inotify misses what another machine does on a network file system. */
#define RECHECK_MS 1000
#define MAX_REMOVALS 10

/* glibc has these from 2.36, and the calls have one number on every processor. */
#ifndef SYS_open_tree
#define SYS_open_tree 428
#define SYS_move_mount 429
#endif
#define CLONE_TREE 1             /* OPEN_TREE_CLONE */
#define MOVE_BY_DESCRIPTORS 0x44 /* MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH */
#define MOUNT_NO_DEVICES 4       /* MOUNT_ATTR_NODEV */

static struct watched {
    const char *path;
    enum restriction restriction;
} * paths;
static size_t path_count;
static int root, private_root, events;

void watcher_add(const char *path, enum restriction restriction)
{
    paths = grown(paths, path_count, sizeof *paths);
    paths[path_count++] = (struct watched){path, restriction};
}

/* Not die(): the exit handlers are the parent's. */
static void require(bool holds, const char *what)
{
    if (holds)
        return;
    say("cannot keep the jail's paths hidden or read-only: %s: %m", what);
    _exit(1);
}

static int open_below(int top, const char *path, int flags, unsigned resolve)
{
    struct open_how how = {.flags = (unsigned)flags | O_PATH | O_CLOEXEC, .resolve = resolve};
    int fd = (int)syscall(SYS_openat2, top, path + 1, &how, sizeof how);
    require(fd >= 0 || errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == EACCES ||
                errno == ESTALE || errno == ENAMETOOLONG,
            path);
    return fd;
}

static bool is_read_only(int fd)
{
    struct statvfs status;
    return fstatvfs(fd, &status) == 0 && (status.f_flag & ST_RDONLY);
}

static bool is_mount_root(int fd)
{
    struct statx status;
    return statx(fd, "", AT_EMPTY_PATH, 0, &status) == 0 &&
           (status.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

/* Mounts a copy of `source` on `target`, and returns the copy. If the target has just been removed,
 * its successor will raise an event. */
static int bind_mount(int source, const char *name, int target, unsigned attributes)
{
    struct mount_attributes change = {.set = attributes};
    int copy = (int)syscall(SYS_open_tree, source, name, CLONE_TREE | AT_RECURSIVE | AT_EMPTY_PATH);
    bool done = copy >= 0 &&
                syscall(SYS_mount_setattr, copy, "", AT_EMPTY_PATH, &change, sizeof change) == 0 &&
                syscall(SYS_move_mount, copy, "", target, "", MOVE_BY_DESCRIPTORS) == 0;
    require(done || errno == ENOENT, "mount");
    return copy;
}

/* To hide a symlink is to hide its target; to make one read-only is to keep it from being replaced.
 * Returns whether the path exists. */
static bool cover(const struct watched *watched)
{
    struct stat status;
    bool hides = watched->restriction == KEEP_HIDDEN;
    int fd = open_below(root, watched->path, hides ? 0 : O_NOFOLLOW, RESOLVE_NO_MAGICLINKS);
    if (fd < 0)
        return false;
    if (!hides && !is_read_only(fd))
        close(bind_mount(fd, "", fd, MOUNT_READ_ONLY));
    if (hides && !(is_read_only(fd) && is_mount_root(fd)) && fstat(fd, &status) == 0)
        close(bind_mount(root, S_ISDIR(status.st_mode) ? SPARE_DIRECTORY : "/dev/null", fd,
                         MOUNT_READ_ONLY | MOUNT_NO_DEVICES));
    close(fd);
    return true;
}

/* A program that makes the file again and again would keep it there for much of the time. */
static void remove_forbidden(const char *path)
{
    static int removals;
    if (unlink(path) != 0)
        return;
    say("warning: removed %s, which the jail may not make", quoted(path));
    if (++removals == MAX_REMOVALS)
        _exit(1);
}

/* A directory cannot be renamed while it is a mount point anywhere in the namespace. The mount goes
 * into a copy of the tree that the program cannot reach, since files cannot be renamed across a
 * mount that it can see. */
static void pin(const char *directory)
{
    int fd = open_below(private_root, directory, 0, RESOLVE_NO_SYMLINKS);
    if (fd >= 0 && !is_read_only(fd) && !is_mount_root(fd))
        close(bind_mount(fd, "", fd, 0));
    close(fd);
}

static void watch(const char *directory)
{
    require(inotify_add_watch(events, directory, IN_CREATE | IN_MOVED_TO) >= 0 || errno != ENOSPC,
            "fs.inotify.max_user_watches is reached");
}

/* All but "/", which is the jail's own: nobody outside can replace a name in it. */
static void for_each_parent(const char *path, void (*act)(const char *directory))
{
    char directory[PATH_MAX];
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        snprintf(directory, sizeof directory, "%.*s", (int)(slash - path), path);
        act(directory);
    }
}

/* Restricts again each path that has `name` in it. With "" that is every path. */
static void refresh(const char *name)
{
    for (const struct watched *at = paths; at < paths + path_count; at++) {
        if (!strstr(at->path, name))
            continue;
        for_each_parent(at->path, watch);
        if (at->restriction == KEEP_ABSENT)
            remove_forbidden(at->path);
        else if (cover(at))
            for_each_parent(at->path, pin);
    }
}

static void enter(int namespace)
{
    require(setns(ioctl(namespace, NS_GET_USERNS), CLONE_NEWUSER) == 0 &&
                setns(namespace, CLONE_NEWNS) == 0,
            "setns");
    events = inotify_init1(0);
    require(events >= 0, "inotify (see fs.inotify.max_user_instances)");
    root = open("/", O_PATH);
    /* The tmpfs hides our copy of the tree, and is the empty directory that cover() mounts. */
    private_root = bind_mount(root, "", open(SPARE_DIRECTORY, O_PATH), 0);
    require(mount("tmpfs", SPARE_DIRECTORY, "tmpfs", MS_RDONLY, "mode=755") == 0, SPARE_DIRECTORY);
}

__attribute__((noreturn)) static void serve_events(void)
{
    _Alignas(struct inotify_event) char buffer[4096];
    for (int64_t next = now_ms() + RECHECK_MS;;) {
        bool is_ready = poll(&(struct pollfd){.fd = events, .events = POLLIN}, 1, RECHECK_MS) > 0;
        ssize_t size = is_ready ? read(events, buffer, sizeof buffer) : 0;
        for (char *at = buffer; at < buffer + size;) {
            const struct inotify_event *event = (const struct inotify_event *)at;
            refresh(event->len ? event->name : "");
            at += sizeof *event + event->len;
        }
        if (now_ms() >= next) {
            refresh("");
            next = now_ms() + RECHECK_MS;
        }
    }
}

/* Parents come first. A path is hidden before it is made read-only, since cover() would take the
 * read-only mount for a cover. */
static int by_path(const void *first, const void *second)
{
    const struct watched *a = first, *b = second;
    int order = strcmp(a->path, b->path);
    return order ? order : (int)a->restriction - (int)b->restriction;
}

pid_t watcher_start(void)
{
    if (!path_count)
        return 0;
    pid_t parent = getpid(), watcher;
    int ready[2], namespace = control_ask((struct message){.kind = OPEN_MOUNT_NAMESPACE}, -1);
    if (namespace < 0)
        return -1;
    qsort(paths, path_count, sizeof *paths, by_path);
    if (pipe2(ready, O_CLOEXEC) != 0 || (watcher = fork()) < 0)
        die("cannot start the watcher of the jail's paths: %m");
    if (watcher == 0) {
        setsid(); /* so that it goes on when the caller's job is stopped */
        dup2(namespace, STDIN_FILENO);
        dup2(ready[1], STDOUT_FILENO);
        closefrom(STDERR_FILENO + 1);
        enter(STDIN_FILENO);
        require(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent, "prctl");
        refresh("");
        require(write(STDOUT_FILENO, "", 1) == 1, "write");
        serve_events();
    }
    close(namespace);
    close(ready[1]);
    bool has_started = read(ready[0], &(char){0}, 1) == 1;
    close(ready[0]);
    return has_started ? watcher : -1;
}
