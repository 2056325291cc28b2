#include "hardshim/host/proc.h"

#include "hardshim/util/cli.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define NANOSECONDS 1000000000LL

/* The fields of /proc/PID/stat, numbered as in proc(5), and two of the flags. */
enum { PARENT = 4, SESSION = 6, TERMINAL = 7, FLAGS = 9, START_TIME = 22 };
#define PF_EXITING 0x4
#define PF_KTHREAD 0x200000

void pids_add(struct pids *pids, pid_t pid)
{
    bool full = (pids->count & (pids->count - 1)) == 0;
    if (full) {
        pid_t *larger = keep(calloc(2 * pids->count + 1, sizeof *larger));
        if (pids->count)
            memcpy(larger, pids->items, pids->count * sizeof *larger);
        pids->items = larger;
    }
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

struct pids proc_threads(pid_t pid)
{
    return numbers_in(format("/proc/%d/task", pid));
}

struct pids proc_family(pid_t pid)
{
    struct pids all = proc_all(), parents = {0}, family = {0};
    for (size_t i = 0; i < all.count; i++)
        pids_add(&parents, (pid_t)proc_status_number(all.items[i], "PPid"));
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
    if (getdelim(&text, &size, '\0', file) < 0 || ferror(file)) {
        free(text);
        text = ferror(file) ? NULL : allocated(calloc(1, 1));
    }
    int error = errno;
    fclose(file);
    if (text)
        keep(text);
    errno = error;
    return text;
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

/* The kernel escapes a newline in the process's name, so that cannot forge a line. */
long proc_status_number(pid_t pid, const char *key)
{
    const char *text = read_whole_file(format("/proc/%d/status", pid));
    const char *label = format("\n%s:", key), *found = text ? strstr(text, label) : NULL;
    return found ? strtol(found + strlen(label), NULL, 10) : -1;
}

const char *proc_link(pid_t pid, const char *name)
{
    char text[PATH_MAX];
    ssize_t length = readlink(format("/proc/%d/%s", pid, name), text, sizeof text);
    return length < 0 ? "" : format("%.*s", (int)length, text);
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

/* The line is "BEGIN-END PERMISSIONS OFFSET DEVICE INODE   PATH". */
static struct proc_mapping parse_mapping(char *line)
{
    struct proc_mapping mapping;
    line[strcspn(line, "\n")] = '\0';
    mapping.begin = strtoull(line, &line, 16);
    mapping.end = strtoull(line + 1, &line, 16);
    line++;
    mapping.permissions = strsep(&line, " ");
    strsep(&line, " ");
    strsep(&line, " ");
    mapping.inode = strtoull(line, &line, 10);
    mapping.path = line + strspn(line, " ");
    return mapping;
}

int proc_each_mapping(pid_t pid, void (*visit)(const struct proc_mapping *mapping, void *context),
                      void *context)
{
    FILE *file = open_maps(format("/proc/%d/maps", pid));
    if (!file)
        return errno;
    char *line = NULL;
    int error = ESRCH; /* a process without mappings has exited */
    for (size_t size = 0; getline(&line, &size, file) > 0; error = 0) {
        struct proc_mapping mapping = parse_mapping(line);
        visit(&mapping, context);
    }
    free(line);
    fclose(file);
    return error;
}
