/* The rules: facts in, a verdict out. None makes a system call or remembers anything.
 *
 * Every call is put to every rule. At first the facts are few: they say what the process remembers
 * of the name, and suppose that its path has no symlink. A rule that needs more says so, and is
 * asked again after a walk.
 */
#pragma once

#include "common/config/settings.h"
#include "libraceguard-lite/names/last_refusal.h"
#include "libraceguard-lite/names/misses.h"

/* What a call does to the file that its name leads to. A call with none of these only looks. */
enum act {
    ACT_READS = 1 << 0,
    ACT_WRITES = 1 << 1,             /* changes the contents */
    ACT_SETS_MODE_OR_TIMES = 1 << 2, /* a mode with no set-id bit */
    ACT_ALTERS = 1 << 3,             /* any other change of the inode, or a new hard link to it */
    ACT_CREATES = 1 << 4,
    ACT_REMOVES = 1 << 5,
    ACT_RENAMES = 1 << 6,  /* comes with ACT_REMOVES, for the old name */
    ACT_CONNECTS = 1 << 7, /* the highest */
    ACT_CHANGES_INODE = ACT_SETS_MODE_OR_TIMES | ACT_ALTERS,
    ACT_CHANGES = ACT_WRITES | ACT_CHANGES_INODE | ACT_CREATES | ACT_REMOVES,
};

/* What a link leads to, and what its owner may do there. */
struct target {
    mode_t mode;      /* of the directory where the file would be made, if the link dangles */
    bool holds_entry; /* it is a directory, and the call is about something below it */
    bool is_owners_own;
    bool owner_may_write;     /* and search a directory, or read any other file */
    bool is_output;           /* /dev/null, or a pipe or terminal that is a stdout or stderr */
    bool is_open_for_writing; /* by a restricted descriptor */
    bool is_as_if_created;    /* a plain file of ours, where the link was fair while it dangled */
    bool is_named;            /* with the link, by raceguard.link */
    bool is_prepared;         /* a directory that we made or changed before we made the link */
};

/* A link that some rule watches: one on the path, or one that gave the program its start. */
struct link {
    enum {
        LINK_ON_THE_PATH,
        LINK_BEHIND_DESCRIPTOR,
        LINK_BEHIND_WORKING_DIRECTORY,
        LINK_BEHIND_RESOLVED_NAME,
    } where;
    unsigned rules; /* a RULE_BIT for each rule that watches it */
    uid_t owner;    /* or UNKNOWN_UID */
    struct target target;
    bool owner_may_read;            /* the file that the call opens */
    bool owner_is_caller;           /* the user who ran this set-id program */
    uint64_t id;                    /* the inode_link_id(), or 0 */
    const char *name, *target_name; /* absolute, or NULL if they are not known */
};

/* Some file systems give what we make to another owner, as NFS does for a squashed root. */
enum ownership { OWNER_TRUSTED, OWNER_MAY_BE_MAPPED, OWNER_UNTRUSTED };

/* An entry under a name that was missing, or at the end of a link from there. */
struct found_entry {
    mode_t mode, directory_mode;
    enum ownership ownership;
    bool has_second_link, belongs_to_directorys_owner, is_exposed, is_in_procfs;
    bool was_seen; /* by this process, since it was missing */
    int64_t changed;
    uint64_t link_id; /* if it is a link that was followed */
};

struct facts {
    /* Known from the start. */
    unsigned acts;
    const struct misses *misses;        /* NULL unless the name is remembered as missing */
    int approved;                       /* the rights that access() granted and this open uses */
    bool creates_exclusively;           /* the open will fail if any entry has the name */
    const struct refusal *last_refusal; /* NULL unless the call may be a fallback after it */

    /* Known if the last directory was looked at: nobody untrusted can add entries to it. */
    bool directory_is_closed;

    /* All others are known only after a walk. */
    bool walked;
    bool set_id, strict_mode;

    int link_count;
    struct link *links;

    bool appends_to_shared_file; /* O_APPEND, no O_TRUNC, and a mode that is not private */
    int found_count;
    struct found_entry *found; /* the chain of symlinks at the name, then the file at its end */

    /* In a set-id program, whether the real ids are denied... */
    bool caller_lacks_approved; /* the way, or a right that access() approved and the call uses */
    bool caller_lacks_call;     /* the way, or anything that the call does */

    bool directory_is_shared; /* the last one is sticky and world-writable */
    bool is_below_squatter;
    uid_t squatter;

    const struct link *refused_link; /* the last refusal's, if the call is a fallback after it */
};

struct verdict {
    enum answer {
        ALLOW,
        /* Before a walk: the facts are too few. After one: allowed for the entry that was seen. */
        DEPENDS_ON_ENTRY,
        REFUSE,
    } answer;
    enum rule rule;
    const char *reason;
    const struct link *link; /* the one objected to, if any */
};

/* VERDICT(answer, rule), and for a refusal also the reason and perhaps the link. */
#define VERDICT(given, ...) ((struct verdict){.answer = (given), __VA_ARGS__})

typedef struct verdict rule_function(const struct facts *facts);

rule_function appeared_judge, foreign_link_judge, own_link_judge, foreign_read_judge, swap_judge,
    squatter_judge, squatter_read_judge, fallback_judge;

bool link_is_fair_for_everything(const struct link *link);
bool link_is_fair_for_change(const struct link *link, const struct facts *facts);
bool link_is_fair_for_reading(const struct link *link, const struct facts *facts);

/* Asks `is_fair` about each link that `rule` watches. */
struct verdict judge_links(const struct facts *facts, enum rule rule,
                           bool (*is_fair)(const struct link *, const struct facts *),
                           const char *reason);

/* The rules for which a handle that was reached through the link is restricted. */
unsigned link_restricts(const struct link *link);
