/* Reading another process's stack canary. The value is for comparing, and must never be shown. */
#pragma once

#include "hardshim/host/proc.h"

/* Each port supplies this. Returns false, with errno, if it cannot. */
bool read_canary(pid_t thread, uint64_t *canary);
