/* sys_call() and SYS_AUDIT_ARCH for this processor. */
#pragma once

#if defined(__x86_64__)
#include "common/sys/arch/x86_64.h"
#elif defined(__i386__)
#include "common/sys/arch/i386.h"
#elif defined(__aarch64__)
#include "common/sys/arch/aarch64.h"
#endif

#define KERNEL_SIGSET_SIZE 8
