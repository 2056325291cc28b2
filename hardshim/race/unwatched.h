/* The programs that the command ran, and whose calls we did not see. */
#pragma once

#include "hardshim/host/program.h"
#include "hardshim/race/call.h"

/* Why the library cannot watch this program when `uid` and `gid` run it, or NULL. */
const char *unwatched_reason(const struct program *program, uid_t uid, gid_t gid);

/* For USE_EXEC and USE_LOAD. */
void unwatched_note_start(const struct file_call *call);

void unwatched_note_missed(const struct missed *missed);

/* Each program with its reason, or NULL if there is none. */
const char *unwatched_programs(void);
