/* jail-init, the jail's first process, and what hardshim tells it.
 *
 *     jail-init CHANNEL DIRECTORY [SOCKET...] -- COMMAND [ARGUMENT...]
 *
 * CHANNEL is the number of a SOCK_SEQPACKET socket to hardshim, DIRECTORY is where to start, and
 * each SOCKET is a path whose outside UNIX sockets stay reachable. The command's variables come
 * with VARIABLE_PREFIX before their names, so that LD_PRELOAD and its like do not act on
 * bubblewrap. */
#pragma once

#include "hardshim/util/children.h"

#include <linux/filter.h>
#include <stdbool.h>

#define SCRATCH "/scratch"
#define VARIABLE_PREFIX "JAILED_"

/* The versions of Landlock's ABI that bring what we use. */
#define LANDLOCK_WITH_RENAME 2
#define LANDLOCK_WITH_TRUNCATE 3
#define LANDLOCK_WITH_TCP 4
#define LANDLOCK_WITH_SCOPES 6
#define LANDLOCK_WITH_UNIX 9

/* Which calls go to the supervisor. Each level includes those before it. */
enum supervision {
    SUPERVISE_CONNECTING,
    SUPERVISE_BINDING, /* and listen: the program may hold a TCP socket from outside */
    SUPERVISE_ACCEPTING,
    SUPERVISIONS
};

struct start {
    int landlock_abi;
    enum supervision supervision;
    int max_processes; /* or 0 */
    bool learns, is_in_transaction;
    bool starts_in_home, home_is_temporary, directory_is_temporary;
};

/* All but SEND_SIGNAL get an ANSWER. */
struct message {
    enum {
        OPEN_MOUNT_NAMESPACE,
        MAKE_SOCKET, /* the values are its family, type and protocol */
        START,       /* comes with the jail's terminal; the answer is seccomp's listener */
        SEND_SIGNAL, /* the signal, and whether it is for the whole process group */
        ANSWER,      /* a descriptor, or else an errno */
    } kind;
    int values[3];
    struct start start;
};

/* channel.c. A descriptor of -1 is none. Both return false once the other side has gone. */
bool channel_send(int channel, struct message message, int fd);
bool channel_receive(int channel, struct message *message, int *fd);

/* landlock.c: confines this process and its children, or exits. NULL follows the last socket. */
void landlock_enter(const struct start *start, char **sockets);

/* discarded.c: once the command has ended, names the files that end with the jail. */
void report_discarded_files(const struct start *start);

/* make_filter.c writes these. The second half of `filters` is for --learn, and also hands over the
 * calls of path_calls.h. */
extern const struct sock_fprog filters[2 * SUPERVISIONS], set_id_filter, async_filter;
