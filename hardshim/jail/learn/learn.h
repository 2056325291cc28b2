/* --learn: records what the program is denied, and turns that into policy lines.
 *
 * It decides nothing, so a jailed program that swaps an argument behind its back gains nothing. The
 * program chose every name, so none can add a line, and what looks like a theft is commented out.
 */
#pragma once

#include "hardshim/jail/supervisor/supervisor.h"

#include <stdio.h>

/* record.c. A name is an absolute path in the jail, or the value of a `connect` line. */
enum attempt {
    NEED_READ,  /* a path is missing, or is a directory that was listed */
    NEED_WRITE, /* it, or its directory, is missing or read-only */
    WROTE,      /* a write that the jail did not stop, perhaps in its scratch space */
    CREATED,    /* a new file in a cache; its directory gets a WROTE */
    NEED_SOCKET,
    NEED_ADDRESS,
    ATTEMPT_KINDS
};
void learn_from_call(struct request *request);
void learn_record(enum attempt kind, const char *name);
void learn_record_address(const struct endpoint *to, bool udp);

/* Fills in the distinct names of each kind. Returns false if there were too many to keep. */
bool learn_take_attempts(struct strings names[ATTEMPT_KINDS]);

/* propose.c */
void learn_print_policy(FILE *out);

/* lines.c: the shares that will be proposed. */
struct line {
    const char *source, *target; /* they differ for a file of the caller's home */
    bool writable;
    const char *risk; /* why it is commented out, or NULL */
    size_t merged;    /* how many lines it stands for, or 0 */
};
extern struct line *lines;
extern size_t line_count;
void lines_add(struct line line); /* fills in the risk */
void lines_shorten(void); /* sorts them, drops those that others cover, and merges directories */
void note_write_in_home(const char *path);
bool was_written_in_home(const char *path); /* it, or something below it */

/* risks.c: why a line should not be taken on trust, or NULL. */
const char *risk_of_sharing(const char *path, bool writable);
const char *risk_of_address(const char *address);
bool is_tool_directory(const char *path); /* where one tool keeps its files, as ~/.cargo is */
bool is_known_secret(const char *path);   /* by its name, or that of a directory above it */
