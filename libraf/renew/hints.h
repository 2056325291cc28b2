/* Notes that a child leaves for its parent, and for all that have forked from one program.
 *
 * A hostile child can write anything there. So no note may make a child keep its canary.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void hints_start(void);

/* Takes a private copy, which the getters below read. A child would fault on the shared page. */
void hints_before_fork(void);

/* That a child has died of frames which only a memory scan finds. Returns true to the first. */
bool hints_set_missed_frames(void);
bool hints_missed_frames(void);

/* That the loaded objects with this fingerprint hold no runtime that needs a memory scan. */
void hints_set_checked_objects(uintptr_t fingerprint);
uintptr_t hints_checked_objects(void);
