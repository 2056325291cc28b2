/* Giving a child its canary. fork.c, clone.c and jumps.c wrap libc's functions, and call
 * these. All keep errno and are safe in a signal handler. Those that return a string return NULL,
 * or the reason why the old canary stays. */
#pragma once

#include "libraf/arch/arch.h"
#include "libraf/renew/generator.h"

struct process {
    struct generator generator;
    uint32_t old_canary_digest; /* it may explain a failed check, but must never excuse one */
    bool renewed;               /* the canary is of our making */
    bool partial;               /* some repair, here or in an ancestor, did not scan all memory */
};

/* Valid even before start_once(). */
extern struct process *process;

/* start.c sets the library up, once. Every way to fork calls this first, since another library's
 * constructor may run before ours. */
void start_once(void);

/* steps.c has the steps around a fork. */

void renew_start(void);
void renew_before_fork(void);
void renew_in_parent(void);
void renew_in_child(void);

/* For a signal handler that jumps away, perhaps out of a fork. Needs no renew_start(). */
void renew_before_jump(void);

/* Renews with no fork. Returns NULL, or why it could not. */
const char *renew_now(void);

/* repair.c changes the canary under live frames. */

/* Puts `fresh` in force and in every intact frame. No other thread may be running. */
const char *repair_frames(uintptr_t fresh);

/* For a signal handler that will fork or jump away: completes the repair it interrupted, if any. */
void repair_finish(void);

/* Says that this child of clone() runs on a stack ending at `top`, and that `origin` called clone.
 * A zero `top` says that the first repair is over. */
void repair_note_new_stack(const struct frame *origin, uintptr_t top);

/* events.c logs that a child keeps its parent's canary, unless it has announced that already. */
void report_canary_kept(const char *reason);
