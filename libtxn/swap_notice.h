/* Keeps overlapping transactions on one directory isolated when one of them commits.
 *
 * A command's private view is a mount on the directory, and a swap moves that mount away with it.
 * The command would then write to the newly committed tree. So each running command's supervisor
 * listens on a socket, and before a swap is asked to mount its view on the incoming tree too.
 */
#pragma once

#include "libtxn/slots.h"

/* For a transaction with a view. A peer sends the name of the incoming slot, and waits for a byte
 * or for the end. Returns a listening SOCK_SEQPACKET socket, or -1 with errno. */
int swap_notice_listen(const struct slot *own);

/* Needs the store's lock. Returns false, with a message, if a command would lose its view. */
bool swap_notice_send(const struct store *store, const struct slot *incoming);
