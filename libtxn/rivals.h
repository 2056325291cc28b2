/* Keeping other transactions on the same directory isolated across a swap.
 *
 * A command's private view is a mount on the directory, and moves away with it. The command would
 * then see, and write, the tree that has taken its place. So each such transaction listens on a
 * socket in its slot, and before a swap is asked to mount its view on the incoming tree too.
 */
#pragma once

#include "libtxn/slots.h"

/* For a transaction with a view. A peer sends the name of the incoming slot, and waits for a byte
 * or for the end. Returns a listening SOCK_SEQPACKET socket, or -1 with errno. */
int rivals_listen(const struct slot *own);

/* Needs the store's lock. Returns false, with a message, if a rival does not answer. */
bool rivals_warn(const struct store *store, const struct slot *incoming);
