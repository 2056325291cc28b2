/* Limits: a handle that was reached through an unfair link can be read, and nothing can be changed
 * through it. A handle is a descriptor, or AT_FDCWD for the working directory.
 * Everything here keeps errno.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define ORIGIN_NAME_SIZE 256

struct limit {
    unsigned rules; /* a RULE_BIT for each rule that objects to a change; 0 for no limit */
    uid_t owner;    /* of the link, or UNKNOWN_UID */
};

/* Where a limit came from. A process knows the last few that it made itself. */
struct origin {
    struct limit limit;
    uint64_t mark; /* the inode_link_mark() */
    char link[ORIGIN_NAME_SIZE], target[ORIGIN_NAME_SIZE];
};

struct limit limit_join(struct limit first, struct limit second);

/* False if no handle of this process can have a limit. It then needs no system call. */
bool limits_exist(void);

struct limit limit_of(int handle);

/* Returns NULL if the origin is not known. Another thread may overwrite it. */
const struct origin *limit_origin(int handle);

void limit_note_origin(struct limit limit, uint64_t mark, const char *link, const char *target);

/* Those below return false if the limit will not reach other programs. */
bool limit_descriptor(int fd, struct limit limit);

/* Call after every change of directory, with or without a limit. */
bool limit_working_directory(struct limit limit);

/* Call these around a change of RLIMIT_LOCKS. */
uint64_t limits_save(void);
bool limits_restore(uint64_t saved);
