/* A shared page on which a child leaves hints for every later fork of the same program.
 *
 * A hostile child can write anything there. So no hint may make a child keep its canary.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void hints_start(void);

/* Takes a private copy, which the getters below read. A child would fault on the shared page. */
void hints_before_fork(void);

/* A child has died of a frame that only a memory scan finds. Returns true to the first caller. */
bool hints_set_missed_frames(void);
bool hints_missed_frames(void);

/* The loaded objects with this fingerprint were checked, and none needs a memory scan. */
void hints_set_checked_objects(uintptr_t fingerprint);
uintptr_t hints_checked_objects(void);
