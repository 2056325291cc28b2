/* What runs around a fork. Each child derives its canary from its parent's key and a nonce.
 * No two children may use the same nonce under the same key.
 *
 * A thread takes a nonce both before and after it forks. So when a signal handler forks between
 * the two, the nonce left for the interrupted fork is still an unused one. That handler may be
 * running in a child that has its parent's key and count, so its nonces also carry the pid.
 */
#include "common/config/settings.h"
#include "common/sys/libc.h"
#include "common/sys/sys.h"
#include "libraf/renew/renew.h"
#include "libraf/stacks/stacks.h"

/* What a fork writes lives in the main thread's TLS, which is never freed. That page is copied
 * for every child anyway, where our data page would cost a fault in both processes. */
static __thread struct process in_main_thread;
static struct process in_data;
struct process *process = &in_data;

static __thread volatile struct {
    struct nonce nonce;
    unsigned depth; /* forks under way */
    int forker;     /* the thread that began the outermost one; a child is another thread */
} thread;

void renew_start(void)
{
    stacks_start();
    runtimes_start();
    hints_start();
    if (!stacks_created().end)
        process = &in_main_thread;
    generator_seed(&process->generator);
}

static void take_nonce(bool with_pid)
{
    thread.nonce = generator_nonce(&process->generator, with_pid ? (uint64_t)sys_getpid() : 0);
}

static void leave_fork(void)
{
    unsigned depth = thread.depth;
    thread.depth = depth ? depth - 1 : 0;
}

void renew_before_fork(void)
{
    /* Loaded now, the settings are not loaded again by each child. */
    settings();
    hints_before_fork();
    repair_finish();
    if (thread.depth == 0)
        thread.forker = libc_thread_identity();
    take_nonce(++thread.depth > 1);
}

void renew_in_parent(void)
{
    take_nonce(thread.depth > 1);
    leave_fork();
}

/* If a signal handler forks meanwhile, both processes resume here with the same nonce. The serial
 * shows that, and each then renews again with a nonce that includes its pid. */
static const char *renew(void)
{
    if (!process->generator.seeded)
        return "the kernel gave no random bytes";
    for (;;) {
        struct nonce nonce = thread.nonce;
        uintptr_t fresh = generator_advance(&process->generator, nonce);
        process->old_canary_digest = generator_digest(&process->generator, canary_slot());
        const char *error = repair_frames(fresh);
        if (error || thread.nonce.serial == nonce.serial)
            return error;
        take_nonce(true);
    }
}

void renew_in_child(void)
{
    if (settings()->raf_scan != RAF_SCAN_OFF) {
        const char *error = renew();
        process->renewed = !error;
        if (error)
            report_canary_kept(error);
    }
    leave_fork();
}

void renew_before_jump(void)
{
    if (thread.depth == 0)
        return;
    repair_finish();
    if (thread.forker != libc_thread_identity())
        renew_in_child();
    thread.depth = 0;
}

/* The caller may be one of several children made by an inline system call, which all have the same
 * key and count. So it takes a new key. */
const char *renew_now(void)
{
    if (settings()->raf_scan == RAF_SCAN_OFF)
        return "renewal is switched off";
    renew_before_fork();
    generator_seed(&process->generator);
    take_nonce(true);
    const char *error = renew();
    if (!error)
        process->renewed = true;
    leave_fork();
    return error;
}
