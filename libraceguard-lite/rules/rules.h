/* The rules: facts in, a verdict out. None makes a system call or remembers anything. */
#pragma once

#include "common/config/settings.h"
#include "common/fs/walk.h"
#include "libraceguard-lite/names/misses.h"

/* What a call does to the file that its name leads to. A call with none of these only looks. */
enum act {
    ACT_OPENS = 1 << 0, /* other than a directory, and not just with O_PATH */
    ACT_READS = 1 << 1,
    ACT_WRITES = 1 << 2, /* changes the contents */
    ACT_ALTERS = 1 << 3, /* changes the owner, mode, times, attributes or number of links */
    ACT_CREATES = 1 << 4,
    ACT_REMOVES = 1 << 5,
    ACT_CONNECTS = 1 << 6,
    ACT_CHANGES = ACT_WRITES | ACT_ALTERS | ACT_CREATES | ACT_REMOVES,
};

/* What a link leads to, and what its owner may do there. */
struct target {
    mode_t mode; /* of the directory where the file would be made, if the link dangles */
    bool is_owners_own;
    bool owner_may_write;     /* and search a directory, or read any other file */
    bool is_sink;             /* /dev/null, or a pipe or terminal that is our stdout or stderr */
    bool is_open_for_writing; /* by a limited descriptor */
    bool is_as_if_created;    /* a plain file of ours, where the link was fair while it dangled */
    bool is_named;            /* with the link, by raceguard.link */
};

/* A link on the way that some rule watches. A limited handle stands for the link that led to it. */
struct link {
    enum { LINK_ON_THE_WAY, LINK_BEHIND_DESCRIPTOR, LINK_BEHIND_WORKING_DIRECTORY } where;
    unsigned rules; /* a RULE_BIT for each rule that watches it */
    uid_t owner;    /* or UNKNOWN_UID */
    struct target target;
    bool owner_may_read; /* the file that the call opens */
    bool owner_is_caller;
    uint64_t mark;
    const char *name, *target_name; /* absolute, or NULL if they are not known */
};

/* An entry under a remembered name, or at the end of a link from there. */
struct sighting {
    mode_t mode, directory_mode;
    bool has_second_link, is_trusted, belongs_to_directorys_owner, is_exposed, is_in_procfs;
    int64_t changed;
    uint64_t mark; /* if it is a link that was followed */
};

struct facts {
    unsigned acts;
    bool set_id, strict_mode;

    int link_count;
    struct link links[WALK_MAX_LINKS + 1];

    const struct misses *misses;
    bool appends_to_shared_file; /* O_APPEND, no O_TRUNC, and a mode that is not private */
    int sighting_count;
    struct sighting sightings[WALK_MAX_LINKS + 1];

    /* In a set-id program, whether the real ids are denied... */
    bool caller_lacks_approved; /* the way, or a right that access() approved and the call uses */
    bool caller_lacks_call;     /* the way, or anything that the call does */

    bool is_below_squatter;
    uid_t squatter;

    bool removes_refused_link;
    enum rule refusing_rule;
    struct link refused_link;
};

struct verdict {
    const char *reason; /* NULL if the rule has no objection */
    enum rule rule;
    const struct link *link; /* the one objected to, if any */
};

#define NO_OBJECTION ((struct verdict){0})

struct verdict appeared_judge(const struct facts *facts);
struct verdict foreign_link_judge(const struct facts *facts);
struct verdict own_link_judge(const struct facts *facts);
struct verdict swap_judge(const struct facts *facts);
struct verdict foreign_read_judge(const struct facts *facts);
struct verdict squatter_judge(const struct facts *facts);
struct verdict fallback_judge(const struct facts *facts);

bool link_is_fair_for_everything(const struct link *link);

/* The rules for which a handle that was reached through the link is limited. */
unsigned link_limits(const struct link *link);
