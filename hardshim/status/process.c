#include "hardshim/status/process.h"

#include "hardshim/host/program.h"
#include "hardshim/status/canary.h"
#include "hardshim/status/files.h"
#include "hardshim/util/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From the flags in /proc/PID/stat. */
#define PF_EXITING 0x4
#define PF_KTHREAD 0x200000
#define FIELDS_FROM_PARENT_TO_FLAGS 5

struct task {
    pid_t id, parent;
    const char *name;
    bool runs_a_program;
};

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

/* The line is "ID (NAME) STATE PARENT ...", and NAME may hold anything. */
static bool read_task(const char *directory, struct task *task)
{
    char *text = read_text(format("%s/stat", directory));
    char *end = text ? strrchr(keep(text), ')') : NULL;
    if (!end)
        return false;
    *end = '\0';
    char *rest;
    task->id = (pid_t)strtol(text, &rest, 10);
    task->name = rest + strlen(" (");
    task->parent = (pid_t)strtol(end + strlen(") S"), &rest, 10);
    long long flags = 0;
    for (int field = 0; field < FIELDS_FROM_PARENT_TO_FLAGS; field++)
        flags = strtoll(rest, &rest, 10);
    task->runs_a_program = !(flags & (PF_EXITING | PF_KTHREAD));
    return true;
}

struct pids process_family(pid_t pid)
{
    struct pids ids = {0}, parents = {0}, family = {0};
    struct task task;
    for (char **path = paths_matching("/proc/[0-9]*"); *path; path++) {
        if (!read_task(*path, &task))
            continue;
        pids_add(&ids, task.id);
        pids_add(&parents, task.parent);
        if (task.id == pid)
            pids_add(&family, pid);
    }
    /* A pid that is reused during the scan could lead back to the first. */
    for (size_t next = 0; next < family.count; next++)
        for (size_t i = 0; i < ids.count; i++)
            if (parents.items[i] == family.items[next] && ids.items[i] != pid)
                pids_add(&family, ids.items[i]);
    return family;
}

static bool find_live_thread(pid_t pid, struct task *task)
{
    if (read_task(format("/proc/%d/task/%d", pid, pid), task) && task->runs_a_program)
        return true;
    for (char **path = paths_matching(format("/proc/%d/task/*", pid)); *path; path++)
        if (read_task(*path, task) && task->runs_a_program)
            return true;
    return false;
}

static void read_program(struct process *process)
{
    struct program program;
    const char *path = format("/proc/%d/exe", process->thread);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    process->program_known = program_inspect(fd, path, &program);
    process->has_stack_protector = program.has_stack_protector;
    close(fd);
}

bool process_inspect(pid_t pid, struct process *process)
{
    struct task task;
    if (!find_live_thread(pid, &task))
        return false;
    *process =
        (struct process){.pid = pid, .parent = task.parent, .thread = task.id, .name = task.name};
    process->borrows_memory = syscall(SYS_kcmp, task.id, task.parent, KCMP_VM, 0, 0) == 0;
    process->maps_error = process_read_maps(process);
    read_program(process);
    if (!process->borrows_memory)
        process->canary_error = canary_read(task.id, &process->canary);
    /* What was read from a process on its way out means nothing. */
    return find_live_thread(pid, &task);
}
