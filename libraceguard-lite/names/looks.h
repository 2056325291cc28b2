/* What each thread's last 64 looks found. A look is a successful stat, lstat or readlink.
 *
 * A look is recorded under its path as the program spelled it, with no system call. Nothing here
 * locks or changes errno.
 */
#pragma once

#include "libraceguard-lite/names/name.h"

/* What a stat says of a file. */
struct looked_at {
    uint64_t device, number, size;
    mode_t mode;
    uid_t owner;
};

/* What the recent looks at one name found, where there is now a symlink. */
struct looks {
    bool any;
    bool contradicted; /* whatever the link leads to */
    uint64_t target;   /* where a stat says that the name leads, or 0 */
    uint64_t text;     /* the link_text_id() of what readlink found, or 0 */
};

/* `time` is by coarse_clock(). */
void looks_remember(struct name name, struct looked_at file, bool follows_links, int64_t time);
void looks_remember_text(struct name name, const char *text, size_t length);

/* For the first `length` bytes of the name, where `link` now is. */
struct looks looks_find(struct name name, size_t length, const struct inode *link);

/* Whether the link has another text than a look found. */
bool looks_contradict_text(const struct looks *looks, uint64_t text_id);

/* Whether the name now leads somewhere else than a look found. `target` is NULL for nowhere. */
bool looks_contradict_target(const struct looks *looks, const struct inode *target);

/* Whether the first `length` bytes of the name were looked at. */
bool looks_include(struct name name, size_t length);

/* Whether a recent look found this file, under any name. */
bool looks_have_found(const struct inode *file);

/* Call when looks have caused a refusal. */
void looks_note_refusal(void);

/* Call when the process itself has put something under the name. */
void looks_forget(struct name name);

/* Call when a descriptor's number, or AT_FDCWD, has come to mean another directory. */
void looks_forget_start(int dirfd);

/* apache_checks.c. Call the first after a successful lstat, with the address that it returns to. */
void apache_note_lstat(const char *path, const void *caller);
bool apache_has_checked(const char *path, size_t length);

/* It is NULL unless the program is Apache. */
extern void *ap_find_linked_module(const char *name) __attribute__((weak, visibility("default")));
