/* What hardshim tells the jail's first process, and its answers, on a SOCK_SEQPACKET socket. */
#pragma once

#include "hardshim/util/children.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#define SCRATCH "/scratch"
#define CHANNEL_FD 3
#define MAX_MESSAGE_SIZE 140000 /* the kernel passes no longer variable to a program */

/* The versions of Landlock's ABI that bring what we use. */
#define LANDLOCK_WITH_RENAME 2
#define LANDLOCK_WITH_TRUNCATE 3
#define LANDLOCK_WITH_TCP 4
#define LANDLOCK_WITH_SCOPES 6
#define LANDLOCK_WITH_UNIX 9

struct message {
    enum {
        SET_VARIABLE,  /* NAME=VALUE follows */
        ALLOW_SOCKETS, /* a path follows */
        SET_DIRECTORY, /* a path follows */
        START,         /* a struct start follows, with the jail's terminal if it has one */
        SEND_SIGNAL,   /* the signal, and whether it is for the whole process group */
        MAKE_SOCKET,   /* its family, type and protocol */
        ANSWER,        /* from the jail: a descriptor, or an errno */
    } kind;
    int values[3];
};

struct start {
    int abi;         /* Landlock's */
    int supervision; /* an enum supervision */
    int processes;   /* the most that may run at once, or 0 */
    bool learns, is_in_transaction;
    bool starts_in_home, home_is_temporary, directory_is_temporary;
};

/* `fd` may be -1. Returns false, with errno, on failure. */
bool channel_send(int channel, struct message message, const void *data, size_t size, int fd);

/* Returns the size of the data, or -1 once the other side has gone. `*fd` is -1 if none came. */
ssize_t channel_receive(int channel, struct message *message, void *data, size_t size, int *fd);
