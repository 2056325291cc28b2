/* How a wrapper describes its call to the guard, and where the guard says to make it. */
#pragma once

#include "libraceguard-lite/names/resolved_names.h"
#include "libraceguard-lite/rules/rules.h"

#include <errno.h>
#include <limits.h>

/* Results beside a descriptor, 0 and -errno. */
#define OWN_CALL INT_MIN      /* make the program's own call, as it gave it */
#define TRY_AGAIN (-ERESTART) /* the path has a link after all, or has changed under us */

enum goal {
    GOAL_PARENT, /* the directory that holds the last component */
    GOAL_ENTRY,  /* the last component itself */
    GOAL_TARGET, /* what it leads to */
};

struct call {
    struct name name;
    enum goal goal;
    unsigned acts; /* all that it may do; what is found at the name can rule some out */

    bool is_open;
    int flags; /* as for open; other calls may give O_DIRECTORY */
    mode_t mode;
    uint32_t high_flags; /* the upper half of openat2's */
    uint64_t resolve;    /* as for openat2 */

    bool prefers_own_call; /* as when another preload is behind us */
    bool prefers_name;     /* to a pinned file, where a name is safe */
    bool cannot_pin;       /* the program's seccomp filter forbids the call on anything pinned */
    const struct resolved *first_name; /* for the second name of a rename or link */

    bool is_readable; /* the path is known to be a name that the kernel would take */
    int tries;        /* that have ended in TRY_AGAIN */

    /* What the process remembers of the name. */
    const struct misses *misses; /* NULL unless it was missing */
    int approved;                /* the rights that access() granted and this open uses */
    struct restriction start;    /* that of the handle from which the path starts */
    struct resolved_name resolved_name;
};

/* What both resolvers give. No untrusted account can change which directory holds the last
 * component of `at`, unless `unchecked`. */
struct resolved {
    struct name at;
    bool unchecked; /* the open itself has to refuse any link on the way */
    int directory;  /* `at.dirfd` if we have opened that, or -1 */
    int entry;      /* the last component, if it is pinned, or -1 */
    char *buffer;   /* holds `at.path`, or is NULL */

    bool missing;         /* the call is to create the entry */
    bool only_this_entry; /* the rules allow the call for `entry` alone, or for no entry at all */
    bool through_link;    /* some rule watches a link on the way */
    struct restriction restriction; /* for a handle that the call gives */

    bool walked;
    struct name spelled;                 /* without a walk: the name as the program gave it */
    struct inode inode;                  /* the entry, if it was looked at */
    bool in_sticky_directory, has_slash; /* these are known only after a walk */
    bool is_in_procfs, through_procfs;
};

static inline bool guard_is_on(void)
{
    return settings()->raceguard_mode != RACEGUARD_OFF;
}
