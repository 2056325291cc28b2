/* Deleting a large tree without making the user wait. */
#pragma once

#include "libtxn/slots.h"

/* Starts a detached process that deletes a locked slot. Returns false if it cannot. */
bool start_deleting(const struct store *store, const struct slot *slot);
