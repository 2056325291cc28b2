#include "hardshim/status/process.h"

#include "hardshim/host/config.h"
#include "hardshim/status/canary.h"
#include "hardshim/status/memory.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/path.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <linux/kcmp.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DELETED " (deleted)"
#define LARGEST_SEARCH (256UL * 1024)
#define SETTLE_MICROSECONDS 100000

/* Fills in `modes` if these pages hold a guard's record of them, of any version. */
static void find_modes(pid_t thread, const struct proc_mapping *mapping, struct modes *modes)
{
    size_t size = mapping->end - mapping->begin;
    if (size > LARGEST_SEARCH)
        return;
    char *pages = allocated(malloc(size));
    struct modes found = {0};
    if (read_memory(thread, mapping->begin, pages, size)) {
        const char *mark = memmem(pages, size - sizeof found, MODES_MARK, sizeof found.mark - 1);
        if (mark)
            memcpy(&found, mark, sizeof found);
    }
    free(pages);
    if (found.is_known && found.raf_scan <= RAF_SCAN_OFF && found.raceguard_mode <= RACEGUARD_OFF)
        *modes = found;
}

/* The maps name a file from our root if the process shares our mounts, and otherwise from the top
 * of its own. NULL if the process has since shut itself away from the file with chroot. */
static const char *path_from_here(pid_t thread, const char *path)
{
    if (strcmp(proc_link(thread, "ns/mnt"), proc_link(getpid(), "ns/mnt")) == 0)
        return path;
    const char *root = proc_link(thread, "root");
    if (!path_is_under(path, root))
        return NULL;
    return format("/proc/%d/root/%s", thread, path + strlen(root));
}

/* On btrfs and overlayfs, stat and the maps disagree on the device and the inode's upper bits. */
static bool is_replaced(pid_t thread, const struct proc_mapping *mapping)
{
    struct stat now;
    const char *path = path_from_here(thread, mapping->path);
    return path && stat(path, &now) == 0 && (uint32_t)now.st_ino != (uint32_t)mapping->inode;
}

static void note_guard(struct process *process, enum library guard,
                       const struct proc_mapping *mapping, bool has_suffix)
{
    if (strcmp(mapping->permissions, "r--p") == 0)
        find_modes(process->thread, mapping, &process->modes[guard]);
    if (!strchr(mapping->permissions, 'x'))
        return;
    bool stale = has_suffix || is_replaced(process->thread, mapping);
    if (stale || !process->paths[guard])
        process->paths[guard] = format("%s", mapping->path);
    process->guards |= 1U << guard;
    process->stale |= (unsigned)stale << guard;
}

/* A suffix is " (deleted)", or that of a copy which was moved aside. */
static void note_mapping(const struct proc_mapping *mapping, void *process)
{
    static const char *files[GUARD_COUNT];
    const char *name = basename(mapping->path);
    for (enum library guard = 0; guard < GUARD_COUNT; guard++) {
        if (!files[guard])
            files[guard] = library_file_name(guard);
        size_t length = strlen(files[guard]);
        if (strncmp(name, files[guard], length) == 0)
            note_guard(process, guard, mapping, name[length] != '\0');
    }
}

static void read_canary(struct process *process)
{
    process->borrows_memory =
        syscall(SYS_kcmp, process->thread, process->stat.parent, KCMP_VM, 0, 0) == 0;
    if (!process->borrows_memory)
        process->canary_error = canary_read(process->thread, &process->canary);
}

static pid_t live_thread(pid_t pid)
{
    struct proc_stat stat;
    struct pids threads = proc_threads(pid);
    for (size_t i = 0; i < threads.count; i++)
        if (proc_stat(threads.items[i], &stat) && stat.runs_a_program)
            return threads.items[i];
    return 0;
}

static bool inspect(pid_t pid, struct process *process, bool with_canary)
{
    *process = (struct process){.pid = pid, .thread = live_thread(pid)};
    if (!process->thread || !proc_stat(pid, &process->stat))
        return false;
    /* systemd leaves this copy of itself in a service, to close the PAM session at the end. */
    if (strcmp(process->stat.name, "(sd-pam)") == 0)
        return false;
    char *executable = format("%s", proc_link(process->thread, "exe"));
    if (fnmatch("*" DELETED, executable, 0) == 0)
        executable[strlen(executable) - strlen(DELETED)] = '\0';
    process->executable = executable;
    process->maps_error = proc_each_mapping(process->thread, note_mapping, process);
    if (with_canary)
        read_canary(process);
    /* What was read from a process on its way out means nothing. */
    return live_thread(pid);
}

static struct processes inspect_all(struct pids pids, bool with_canaries)
{
    struct processes found = {keep(calloc(pids.count + 1, sizeof *found.items)), 0};
    for (size_t i = 0; i < pids.count; i++)
        if (pids.items[i] != getpid())
            found.count += inspect(pids.items[i], &found.items[found.count], with_canaries);
    return found;
}

static bool has_canary(const struct process *process)
{
    return !process->borrows_memory && !process->canary_error;
}

const struct process *process_with_same_canary(struct processes all, const struct process *process)
{
    for (size_t i = 0; has_canary(process) && i < all.count; i++) {
        const struct process *other = &all.items[i];
        if (other != process && has_canary(other) && other->canary == process->canary)
            return other;
    }
    return NULL;
}

/* Just after exec a process has no guard yet, and just after fork it has its parent's canary. */
static bool may_be_starting(struct processes all, const struct process *process, bool with_canary)
{
    bool is_ready = process->modes[LIBRARY_RAF].is_known &&
                    process->modes[LIBRARY_RACEGUARD].is_known && !process->canary_error &&
                    !(with_canary && process_with_same_canary(all, process));
    return !is_ready && !process->stat.is_asleep;
}

struct processes processes_inspect(struct pids pids, bool with_canaries)
{
    struct processes found = inspect_all(pids, with_canaries);
    for (size_t i = 0; i < found.count; i++) {
        if (may_be_starting(found, &found.items[i], with_canaries)) {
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
    int fd = open(format("/proc/%d/exe", process->thread), O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_read = program_inspect(fd, process->executable, program);
    close(fd);
    return is_read;
}
