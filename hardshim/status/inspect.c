/* Reads a process's maps and memory. Its environment is never read, as that proves nothing. */
#include "hardshim/status/arch/canary.h"
#include "hardshim/status/status.h"
#include "hardshim/util/path.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/kcmp.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DELETED " (deleted)"
#define LARGEST_SEARCH (256UL * 1024)
#define SETTLE_MICROSECONDS 100000

/* Fills in `modes` if these pages hold a guard's record of them, of any version. */
static void find_modes(pid_t thread, uintptr_t begin, size_t size, struct modes *modes)
{
    static char pages[LARGEST_SEARCH];
    struct modes found = {0};
    if (size > sizeof pages || !proc_read_memory(thread, begin, pages, size))
        return;
    const char *mark = memmem(pages, size - sizeof found, MODES_MARK, sizeof found.mark - 1);
    if (mark)
        memcpy(&found, mark, sizeof found);
    if (found.is_known && found.raf_scan <= RAF_SCAN_OFF && found.raceguard_mode <= RACEGUARD_OFF)
        *modes = found;
}

/* The maps name a file from our root if the process shares our mounts, and otherwise from the top
 * of its own; after a chroot, the file may be out of its reach. On btrfs and overlayfs,
 * stat and the maps disagree on the device and on the inode's upper bits. */
static bool is_replaced(pid_t thread, const char *path, uint32_t inode)
{
    struct stat now;
    if (!proc_shares(thread, "ns/mnt")) {
        const char *root = proc_link(thread, "root");
        if (!path_is_under(path, root))
            return false;
        path = format("/proc/%d/root/%s", thread, path + strlen(root));
    }
    return stat(path, &now) == 0 && (uint32_t)now.st_ino != inode;
}

/* The line is "BEGIN-END PERMISSIONS OFFSET DEVICE INODE   PATH". */
static void note_mapping(struct process *process, enum library guard, char *line, bool has_suffix)
{
    uintptr_t begin = strtoull(strsep(&line, "-"), NULL, 16);
    uintptr_t end = strtoull(strsep(&line, " "), NULL, 16);
    const char *permissions = strsep(&line, " ");
    strsep(&line, " ");
    strsep(&line, " ");
    uint32_t inode = (uint32_t)strtoull(line, &line, 10);
    const char *path = format("%s", line + strspn(line, " "));
    if (strcmp(permissions, "r--p") == 0)
        find_modes(process->thread, begin, end - begin, &process->modes[guard]);
    if (!strchr(permissions, 'x'))
        return;
    bool stale = has_suffix || is_replaced(process->thread, path, inode);
    if (stale || !process->paths[guard])
        process->paths[guard] = path;
    process->guards |= 1U << guard;
    if (stale)
        process->stale |= 1U << guard;
}

/* Root without CAP_SYS_PTRACE, as in a container, may still open the maps as their owner. */
static FILE *open_maps(const char *path)
{
    struct stat status;
    FILE *file = fopen(path, "re");
    if (file || errno != EACCES || geteuid() != 0 || stat(path, &status) != 0)
        return file;
    setfsgid(status.st_gid);
    setfsuid(status.st_uid);
    file = fopen(path, "re");
    int error = errno;
    setfsuid(0);
    setfsgid(getegid());
    errno = error;
    return file;
}

/* A suffix after a guard's name is " (deleted)", or that of a copy which was moved aside. */
static int read_maps(struct process *process)
{
    FILE *file = open_maps(format("/proc/%d/maps", process->thread));
    if (!file)
        return errno;
    const char *files[] = {library_file_name(LIBRARY_RAF), library_file_name(LIBRARY_RACEGUARD)};
    char *line = NULL;
    int error = ESRCH; /* a process without mappings has exited */
    for (size_t size = 0; getline(&line, &size, file) > 0; error = 0) {
        line[strcspn(line, "\n")] = '\0';
        const char *name = basename(line);
        for (enum library guard = 0; guard < GUARD_COUNT; guard++)
            if (strncmp(name, files[guard], strlen(files[guard])) == 0)
                note_mapping(process, guard, line, strcmp(name, files[guard]) != 0);
    }
    free(line);
    fclose(file);
    return error;
}

static bool inspect(pid_t pid, struct process *process, bool with_canary)
{
    pid_t thread = proc_live_thread(pid);
    *process = (struct process){.pid = pid, .thread = thread};
    /* systemd leaves "(sd-pam)", a copy of itself, in a service, to close the PAM session. */
    if (!thread || !proc_stat(pid, &process->stat) || strcmp(process->stat.name, "(sd-pam)") == 0)
        return false;
    char *executable = format("%s", proc_link(thread, "exe"));
    if (fnmatch("*" DELETED, executable, 0) == 0)
        executable[strlen(executable) - strlen(DELETED)] = '\0';
    process->executable = executable;
    process->label = format("process %d (%s)", pid, quoted(process->stat.name));
    process->maps_error = read_maps(process);
    process->borrows_memory =
        with_canary && syscall(SYS_kcmp, thread, process->stat.parent, KCMP_VM, 0, 0) == 0;
    if (with_canary && !process->borrows_memory && !read_canary(thread, &process->canary))
        process->canary_error = errno;
    /* What was read from a process on its way out means nothing. */
    return proc_live_thread(pid);
}

static bool has_canary(const struct process *process)
{
    return !process->borrows_memory && !process->canary_error;
}

/* Looks for the first process that has the same canary as this later one. */
static void compare_canary(struct process *first, struct process *process)
{
    while (first < process && !(has_canary(first) && first->canary == process->canary))
        first++;
    if (first == process || !has_canary(process))
        return;
    first->canary_group = process->canary_group = process->canary_sharer = first->pid;
    first->canary_sharer = process->pid;
}

static struct processes inspect_all(struct pids pids, bool with_canaries)
{
    struct processes found = {keep(calloc(pids.count + 1, sizeof *found.items)), 0};
    for (size_t i = 0; i < pids.count; i++)
        if (pids.items[i] != getpid())
            found.count += inspect(pids.items[i], &found.items[found.count], with_canaries);
    for (size_t i = 0; with_canaries && i < found.count; i++)
        compare_canary(found.items, &found.items[i]);
    return found;
}

/* Just after exec a process has no guard yet, and just after fork it has its parent's canary. So
 * one that is running and would fail gets a moment to finish starting. */
struct processes processes_inspect(struct pids pids, bool with_canaries)
{
    struct processes found = inspect_all(pids, with_canaries);
    for (const struct process *at = found.items; at < found.items + found.count; at++) {
        bool is_ready = at->modes[LIBRARY_RAF].is_known && at->modes[LIBRARY_RACEGUARD].is_known &&
                        !at->canary_error && !at->canary_group;
        if (!is_ready && !at->stat.is_asleep) {
            usleep(SETTLE_MICROSECONDS);
            return inspect_all(pids, with_canaries);
        }
    }
    return found;
}

/* Whether the name leads to the same file under `root` as here, or to none in both. */
static bool is_same_under(const char *root, const char *path)
{
    struct stat ours = {0}, theirs = {0};
    stat(path, &ours);
    stat(format("%s%s", root, path), &theirs);
    return ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

/* A process whose guard lies outside its root has read its config before it called chroot. */
const char *process_config_root(const struct process *process)
{
    const char *guard = process->paths[LIBRARY_RACEGUARD];
    const char *root = proc_link(process->thread, "root");
    if (!*root || !path_is_under(guard ? guard : process->paths[LIBRARY_RAF], root))
        return "";
    root = format("/proc/%d/root", process->thread);
    return is_same_under(root, CONFIG_PATH) && is_same_under(root, CONFIG_DIRECTORY) ? "" : root;
}

bool process_read_program(const struct process *process, struct program *program)
{
    return program_read(format("/proc/%d/exe", process->thread), program);
}
