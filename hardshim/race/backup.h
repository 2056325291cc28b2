/* Copies of the older files that a replay empties, replaces, moves or removes. */
#pragma once

#include "hardshim/race/target.h"

/* Call before the command makes `call`. Returns false, with errno, if the call would destroy
 * something that cannot be copied. */
bool backup_before(const struct file_call *call, const struct target *target);

/* One of these ends each replay, once its processes are gone. */
void backup_restore(void);
void backup_discard(void);
