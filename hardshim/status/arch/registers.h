/* What control_block.c needs from a processor that keeps the canary in the thread control block. */
#pragma once

#include "hardshim/status/arch/arch.h"

#define CANARY_OFFSET (5 * sizeof(uintptr_t))
#define ERESTARTNOHAND 514

/* From the registers of a thread in a ptrace stop. Returns 0 or an errno. */
int arch_canary_of_stopped(pid_t thread, struct place *place);

/* Makes a call that our stop alone ended with EINTR, such as epoll_wait, start again. The kernel
 * turns ERESTARTNOHAND back into EINTR if a handler is about to run. An interrupted close has
 * closed its descriptor, and must not be repeated. */
void arch_resume_system_call(pid_t thread);
