#include "hardshim/host/proc.h"

#include "hardshim/util/cli.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define NANOSECONDS 1000000000LL

/* The fields of /proc/PID/stat, numbered as in proc(5), and two of the flags. */
enum { PARENT = 4, SESSION = 6, TERMINAL = 7, FLAGS = 9, START_TIME = 22 };
#define PF_EXITING 0x4
#define PF_KTHREAD 0x200000

void pids_add(struct pids *pids, pid_t pid)
{
    pids->items = grown(pids->items, pids->count, sizeof *pids->items);
    pids->items[pids->count++] = pid;
}

bool pids_have(struct pids pids, pid_t pid)
{
    for (size_t i = 0; i < pids.count; i++)
        if (pids.items[i] == pid)
            return true;
    return false;
}

static struct pids numbers_in(const char *path)
{
    struct pids pids = {0};
    DIR *directory = opendir(path);
    if (!directory)
        return pids;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0)
            pids_add(&pids, pid);
    }
    closedir(directory);
    return pids;
}

struct pids proc_all(void)
{
    return numbers_in("/proc");
}

pid_t proc_live_thread(pid_t pid)
{
    struct proc_stat stat;
    struct pids threads = numbers_in(format("/proc/%d/task", pid));
    for (size_t i = 0; i < threads.count; i++)
        if (proc_stat(threads.items[i], &stat) && stat.runs_a_program)
            return threads.items[i];
    return 0;
}

struct pids proc_family(pid_t pid)
{
    struct proc_stat stat;
    struct pids all = proc_all(), parents = {0}, family = {0};
    for (size_t i = 0; i < all.count; i++)
        pids_add(&parents, proc_stat(all.items[i], &stat) ? stat.parent : -1);
    if (pids_have(all, pid))
        pids_add(&family, pid);
    /* A pid that is reused during the scan could lead back to the first. */
    for (size_t next = 0; next < family.count; next++)
        for (size_t i = 0; i < parents.count; i++)
            if (parents.items[i] == family.items[next] && all.items[i] != pid)
                pids_add(&family, all.items[i]);
    return family;
}

char *read_whole_file(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *text = NULL;
    size_t size = 0;
    bool is_empty = getdelim(&text, &size, '\0', file) < 0;
    int error = ferror(file) ? errno : 0;
    fclose(file);
    if (is_empty)
        *(char *)allocated(text) = '\0';
    keep(text);
    errno = error;
    return error ? NULL : text;
}

static int64_t time_of_boot(void)
{
    struct timespec now, uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    clock_gettime(CLOCK_REALTIME, &now);
    return (now.tv_sec - uptime.tv_sec) * NANOSECONDS + now.tv_nsec - uptime.tv_nsec;
}

/* The line is "PID (NAME) STATE PARENT ...", and NAME may hold anything. */
bool proc_stat(pid_t pid, struct proc_stat *stat)
{
    char *text = read_whole_file(format("/proc/%d/task/%d/stat", pid, pid));
    char *end = text ? strrchr(text, ')') : NULL;
    if (!end)
        return false;
    *end = '\0';
    char *rest = end + strlen(") S");
    long long fields[START_TIME + 1];
    for (int field = PARENT; field <= START_TIME; field++)
        fields[field] = strtoll(rest, &rest, 10);
    int64_t tick = NANOSECONDS / sysconf(_SC_CLK_TCK);
    *stat = (struct proc_stat){.name = text + strcspn(text, "(") + 1,
                               .parent = (pid_t)fields[PARENT],
                               .session = (pid_t)fields[SESSION],
                               .has_terminal = fields[TERMINAL] != 0,
                               .is_asleep = end[strlen(") ")] == 'S',
                               .runs_a_program = !(fields[FLAGS] & (PF_EXITING | PF_KTHREAD)),
                               .started = time_of_boot() + (fields[START_TIME] + 1) * tick};
    return true;
}

uid_t proc_uid(pid_t pid)
{
    const char *status = read_whole_file(format("/proc/%d/status", pid));
    char *at = status ? strstr(status, "\nUid:") : NULL;
    if (!at)
        return (uid_t)-1;
    uid_t real = (uid_t)strtoul(at + strlen("\nUid:"), &at, 10);
    uid_t effective = (uid_t)strtoul(at, &at, 10), saved = (uid_t)strtoul(at, &at, 10);
    return real && saved ? effective : 0;
}

const char *proc_maps(pid_t pid)
{
    const char *maps = read_whole_file(format("/proc/%d/maps", pid));
    return maps ? maps : "";
}

bool proc_has_variable(pid_t pid, const char *assignment)
{
    FILE *environment = fopen(format("/proc/%d/environ", pid), "re");
    if (!environment)
        return false;
    char *variable = NULL;
    bool found = false;
    for (size_t size = 0; !found && getdelim(&variable, &size, '\0', environment) > 0;)
        found = strcmp(variable, assignment) == 0;
    free(variable);
    fclose(environment);
    return found;
}

const char *proc_link(pid_t pid, const char *name)
{
    char text[PATH_MAX];
    ssize_t length = readlink(format("/proc/%d/%s", pid, name), text, sizeof text);
    return length < 0 ? "" : format("%.*s", (int)length, text);
}

bool proc_shares(pid_t pid, const char *name)
{
    return strcmp(proc_link(pid, name), proc_link(getpid(), name)) == 0;
}

bool proc_read_memory(pid_t pid, uintptr_t address, void *into, size_t size)
{
    struct iovec local = {into, size}, remote = {(void *)address, size};
    errno = EFAULT; /* for a short read */
    return process_vm_readv(pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}
