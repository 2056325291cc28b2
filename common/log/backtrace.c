/* libunwind keeps two descriptors once it is used, takes the loader's lock and needs a deep
 * stack. So it runs in a short-lived copy of the process, which sends no SIGCHLD, is invisible
 * to the host's wait calls, and is killed if it has not finished in time.
 *
 * It is opened with RTLD_LOCAL and never linked, or it would take over the host's _Unwind_*.
 */
#include "common/fs/fs.h"
#include "common/log/log.h"
#include "common/sys/libc.h"
#include "common/sys/loader.h"
#include "common/sys/sys.h"

#define UNW_LOCAL_ONLY
#include <errno.h>
#include <libunwind.h>
#include <limits.h>
#include <link.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>

#define LIBUNWIND "libunwind.so.8"
#define MAX_FRAMES 32
#define TIME_LIMIT_SECONDS 2
#define STRING(name) #name
#define SYMBOL(name) STRING(name)

/* libc's other name for clone, which hosts and tracing preloads leave alone. */
int libc_clone(int (*function)(void *), void *stack, int flags, void *argument,
               ...) __asm__("__clone");

static SEALED struct {
    __typeof__(&unw_init_local) init;
    __typeof__(&unw_step) step;
    __typeof__(&unw_get_reg) get_register;
    __typeof__(&unw_get_proc_name) get_name;
} unwind;

/* Shared with the copy of the process that unwinds the stack. */
struct job {
    char stack[256 * 1024] __attribute__((aligned(16)));
    ucontext_t context;
    unw_cursor_t cursor;
    char name[PATH_MAX];
    char result[4096];
};

const char *backtrace_load(void)
{
    const struct link_map *library;
    const char *failure = libc_open_library(LIBUNWIND, &library);
    if (!library)
        return failure ? failure : LIBUNWIND ": cannot be loaded";
    unwind.init = object_symbol(library, SYMBOL(unw_init_local));
    unwind.step = object_symbol(library, SYMBOL(unw_step));
    unwind.get_register = object_symbol(library, SYMBOL(unw_get_reg));
    unwind.get_name = object_symbol(library, SYMBOL(unw_get_proc_name));
    if (unwind.init && unwind.step && unwind.get_register && unwind.get_name)
        return NULL;
    unwind.init = NULL;
    return LIBUNWIND " lacks a function that we need";
}

/* Offsets only: an address would show the process's layout to whoever reads the log. */
static void add_frame(struct text *out, struct job *job, uintptr_t address,
                      const struct link_map *object)
{
    unw_word_t offset;
    if (out->length)
        text_add(out, " < ");
    if (unwind.get_name(&job->cursor, job->name, sizeof job->name, &offset) == 0) {
        text_add(out, job->name);
        text_add(out, "+0x");
        text_add_number(out, offset, 16);
    }
    if (!object) {
        text_add(out, "(?)");
        return;
    }
    bool is_program = !object->l_name[0] && path_of_executable(job->name, sizeof job->name);
    text_add(out, "(");
    text_add(out, is_program ? job->name : object->l_name);
    text_add(out, "+0x");
    text_add_number(out, address - object->l_addr, 16);
    text_add(out, ")");
}

static void leave(int signal)
{
    SYS(exit_group, signal);
}

/* None of the host's handlers may run here, and a fault on a damaged stack dumps no core. */
static void arm_time_limit(void)
{
    static const int fatal[] = {SIGALRM, SIGSEGV, SIGBUS, SIGABRT, SIGSYS};
    uint64_t signals = 0;
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        sigaction(fatal[i], &(struct sigaction){.sa_handler = leave}, NULL);
        signals |= UINT64_C(1) << (fatal[i] - 1);
    }
    SYS(rt_sigprocmask, SIG_UNBLOCK, &signals, NULL, KERNEL_SIGSET_SIZE);
    SYS(setitimer, ITIMER_REAL, &(struct itimerval){.it_value.tv_sec = TIME_LIMIT_SECONDS}, NULL);
}

static int unwind_in_copy(void *argument)
{
    struct job *job = argument;
    struct text out = text_in(job->result, sizeof job->result);
    const struct link_map *ours = libc_object_at(&unwind);
    arm_time_limit();
    if (unwind.init(&job->cursor, (unw_context_t *)&job->context) != 0)
        return 1;
    for (int frames = 0; frames < MAX_FRAMES && unwind.step(&job->cursor) > 0;) {
        unw_word_t address = 0;
        unwind.get_register(&job->cursor, UNW_REG_IP, &address);
        const struct link_map *object = libc_object_at((void *)(uintptr_t)address);
        if (object == ours && frames == 0)
            continue;
        add_frame(&out, job, address, object);
        frames++;
    }
    return 0;
}

/* libc and libunwind make these for us, where SYS() cannot hold them back. */
static bool sandbox_allows_copy(void)
{
    static const short calls[] = {SYS_clone,     SYS_wait4, SYS_rt_sigprocmask, SYS_rt_sigaction,
                                  SYS_setitimer, SYS_exit,  SYS_openat,         SYS_newfstatat,
                                  SYS_read,      SYS_write, SYS_pipe2,          SYS_mincore,
                                  SYS_munmap};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        if (sandbox_forbids(calls[i]))
            return false;
#if __TIMESIZE == 32
    if (sandbox_forbids(SYS_statx)) /* libc's fstat */
        return false;
#endif
    return !sandbox_forbids_call(SYS_wait4, (const long[6]){1, 0, __WCLONE});
}

void backtrace_add(struct text *out)
{
    bool possible = unwind.init && sandbox_allows_copy();
    struct job *job = possible ? sys_map(sizeof *job, MAP_SHARED | MAP_ANONYMOUS, -1) : NULL;
    if (!job) {
        text_add(out, "unavailable");
        return;
    }
    uint64_t all = ~UINT64_C(0), mask;
    SYS(rt_sigprocmask, SIG_SETMASK, &all, &mask, KERNEL_SIGSET_SIZE);
    getcontext(&job->context);
    int copy = libc_clone(unwind_in_copy, job->stack + sizeof job->stack, 0, job);
    if (copy > 0)
        SYS(wait4, copy, NULL, __WCLONE, NULL);
    SYS(rt_sigprocmask, SIG_SETMASK, &mask, NULL, KERNEL_SIGSET_SIZE);
    text_add(out, job->result[0] ? job->result : "unavailable");
    SYS(munmap, job, sizeof *job);
}
