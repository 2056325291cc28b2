/* The one way through the guard. Everything here keeps errno. */
#pragma once

#include "libraceguard-lite/guard/call.h"

/* Resolves the call's name and asks every rule. Returns 0 if the call is to be made on `resolved`,
 * and otherwise OWN_CALL, TRY_AGAIN or -errno. With OWN_CALL, `restriction` is filled in too.
 * Call resolved_release afterwards in every case. */
int resolve(struct call *call, struct resolved *resolved);

/* Makes it hold nothing, and name what the call names. */
void resolved_clear(struct resolved *resolved, const struct call *call);
void resolved_release(struct resolved *resolved);

/* Whether the kernel would take the call's path, and so whether we may read it. */
bool call_is_readable(struct call *call);
