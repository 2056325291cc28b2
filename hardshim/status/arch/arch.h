/* What a port must supply to find another process's canary. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct place {
    uintptr_t address;
    size_t size;
};

/* From the address of a running thread's robust list. Returns false if that leads nowhere. */
bool arch_canary_near(pid_t thread, uintptr_t robust_list, struct place *place);

/* From the registers of a thread in a ptrace stop. Returns 0 or an errno. */
int arch_canary_of_stopped(pid_t thread, struct place *place);

/* Makes a call that our stop alone ended with EINTR, such as epoll_wait, start again. */
void arch_resume_system_call(pid_t thread);

/* Supplied to the port. */
bool read_memory(pid_t thread, uintptr_t address, void *into, size_t size);
