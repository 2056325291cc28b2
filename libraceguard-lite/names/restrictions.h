/* A handle that was reached through an unfair link is restricted: it can be read, and nothing can
 * be changed through it. A handle is a descriptor, or AT_FDCWD for the working directory.
 * Everything here keeps errno.
 */
#pragma once

#include "libraceguard-lite/names/link_names.h"

#include <stdbool.h>
#include <sys/types.h>

struct restriction {
    unsigned rules; /* a RULE_BIT for each rule that watched the link; 0 for no restriction */
    uid_t owner;    /* of the link, or UNKNOWN_UID */
    unsigned names; /* for link_names_find() */
};

/* For a link of which nothing is known. */
struct restriction restriction_strictest(void);

struct restriction restriction_join(struct restriction first, struct restriction second);

/* False if no handle of this process can be restricted. It then needs no system call. */
bool restrictions_exist(void);

struct restriction restriction_of(int handle);

/* The next two return false if the restriction will not reach other programs. Call the second after
 * every change of directory, with or without a restriction. */
bool restrict_descriptor(int fd, struct restriction restriction);
bool restrict_working_directory(struct restriction restriction);

/* A program may enter its restricted working directory again by the name that getcwd gave it. Call
 * the first with that name. The second gives the restriction for that name, and none for others. */
void restrictions_note_getcwd(const char *path);
struct restriction restriction_of_name(const char *path);

/* Call these around a change of RLIMIT_LOCKS. */
uint64_t restrictions_save(void);
bool restrictions_restore(uint64_t saved);
