/* The one way through the guard: a wrapper describes its call, resolve() puts it to the rules, and
 * the call is made on what was resolved. Everything here keeps errno, unless it says otherwise.
 */
#pragma once

#include "common/sys/kernel.h"
#include "libraceguard-lite/names/resolved_names.h"
#include "libraceguard-lite/rules/rules.h"

#include <errno.h>
#include <limits.h>

/* Results beside a descriptor, 0 and -errno. */
#define ORIGINAL_CALL INT_MIN    /* make the call as the program gave it */
#define NEEDS_WALK (INT_MIN + 1) /* the kernel cannot resolve this path for us */
#define TRY_AGAIN (-ERESTART)    /* the path has a link after all, or has changed under us */

/* Those of Linux 6. open ignores any other, and openat2 rejects it unless the kernel knows it. */
#define KNOWN_OPEN_FLAGS 0x7fffc3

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
    uint32_t high_flags;    /* the upper half of openat2's */
    uint64_t resolve_flags; /* as for openat2 */

    bool prefers_original_call; /* as when another preload is behind us */
    bool prefers_name;          /* to a pinned file, where a name is safe */
    bool cannot_pin; /* the program's seccomp filter forbids the call on anything pinned */
    const struct resolved *first_name; /* for the second name of a rename or link */

    bool path_is_valid; /* the path is known to be a name that the kernel would take */
    int tries;          /* that have ended in TRY_AGAIN */

    /* What the process remembers of the name. */
    const struct misses *misses; /* NULL unless it was missing */
    int approved;                /* the rights that access() granted and this open uses */
    struct restriction dirfd_restriction;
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

    bool missing;                   /* the call is to create the entry */
    bool must_use_judged_entry;     /* the rules went by this very entry, or by there being none */
    bool through_link;              /* some rule watches a link on the path */
    bool refused_a_change;          /* so last_refusal() now stands for this call */
    struct restriction restriction; /* for a handle that the call gives */

    bool walked;
    struct name spelled;                 /* without a walk: the name as the program gave it */
    struct inode inode;                  /* the entry, if it was looked at */
    bool in_sticky_directory, has_slash; /* these are known only after a walk */
    bool is_in_procfs, through_procfs;
};

/* It names what the call names, and holds nothing. */
#define UNRESOLVED(call) ((struct resolved){.at = (call)->name, .directory = -1, .entry = -1})

static inline bool guard_is_on(void)
{
    return settings()->raceguard_mode != RACEGUARD_OFF;
}

/* resolve.c. Returns 0 if the call is to be made on `resolved`, and otherwise ORIGINAL_CALL,
 * TRY_AGAIN or -errno. With ORIGINAL_CALL, `restriction` is filled in too. Always call
 * resolved_release after. */
int resolve(struct call *call, struct resolved *resolved);
void resolved_release(struct resolved *resolved);

/* Whether the kernel would take the call's path, and so whether we may read it. */
bool call_path_is_valid(struct call *call);

/* resolve_kernel.c. Returns 0, ORIGINAL_CALL, the call's own -errno, or NEEDS_WALK. `facts`, unless
 * NULL, learns whether the last directory is closed. The path must be readable, unless the call is
 * an open and `facts` is NULL. */
int resolve_by_kernel(const struct call *call, struct facts *facts, struct resolved *resolved);

/* trusted_links.c. A walk tells the first of each trusted link before its last component. The
 * second returns the name with such links replaced by their texts, in a scratch buffer; or NULL. */
void trusted_links_note(const char *link);
char *trusted_links_replace(struct name name);

/* open.c. Each returns a descriptor, -errno or ORIGINAL_CALL. If that call then succeeds, tell
 * note_opened(). `next` is the function that the wrapper stands in front of, or NULL to have the
 * original call wherever that is safe. A stream's descriptor is for fdopen or fdopendir. */
int guard_open(struct name name, int flags, mode_t mode, const void *next);
int guard_openat2(struct name name, const struct open_how *how, const void *next);
int guard_open_stream(struct name name, int flags, const void *next, bool cancellable);

/* open_resolved.c. Opens what was resolved, or the program's own name, and restricts the descriptor
 * if it must be. Returns that, -errno or TRY_AGAIN. It may change errno, and may be cancelled. */
int open_resolved(const struct call *call, const struct resolved *resolved, bool by_original_name);
