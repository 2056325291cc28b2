/* What a jail may reach. Flags and lines of a policy file have the same keys, and add up. */
#pragma once

#include "hardshim/jail/init/channel.h"
#include "hardshim/jail/policy/address.h"
#include "hardshim/jail/policy/paths.h"
#include "hardshim/jail/policy/resources.h"
#include "hardshim/util/path.h"

struct share {
    const char *source; /* absolute, with no link in it */
    const char *target; /* absolute, in the jail */
    bool writable;
    bool sockets; /* the UNIX sockets there may be connected to */
    bool alias;   /* only another spelling of the source, which a link may already provide */
};

struct policy {
    struct share *shares;
    size_t share_count;
    struct paths hidden;
    struct paths protected; /* no share makes these writable */
    struct paths forbidden; /* these are removed as soon as they appear */
    struct ranges connect, listen, accept;
    char *variables; /* NAME=VALUE strings, as an argz vector */
    size_t variables_size;
    const char *directory; /* or NULL for the scratch directory */
    bool has_own_path;     /* it sets PATH */
    bool is_project, learns;
    struct resources resources;
    const char *log; /* or NULL */
};

/* `base` is the directory that relative paths start from, or NULL for the working directory. If
 * `policy` is NULL the value's form alone is checked. Returns NULL, or what is wrong. */
const char *policy_set(struct policy *policy, const char *key, const char *value, const char *base);

/* The value that a variable will have, or NULL. */
const char *policy_variable(const struct policy *policy, const char *name);

/* `path`, with the caller's home for a first "~". */
const char *policy_expand_home(const char *path);

/* Dies, naming the line, at the first error. Sections apply if they match `program`. */
void policy_read(struct policy *policy, const char *file, const char *program);
