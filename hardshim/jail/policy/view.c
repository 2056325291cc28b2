/* Which share the jail sees at a path. mounts/plan.c mounts only the shares that this file puts on
 * top, and hides and protects paths by the same answer. If the two disagreed, a file could be
 * hidden in a share that is not seen, and stay open in the one that is. */
#include "hardshim/jail/policy/policy.h"

#include <string.h>

const char *const system_directories[] = {"/usr", "/etc",   "/opt",   "/bin",    "/sbin",
                                          "/lib", "/lib32", "/lib64", "/libx32", NULL};

const char *const private_directories[] = {SCRATCH, "/tmp", "/var/tmp", "/dev/shm", NULL};

/* A share of the root leaves the jail its own directories. */
static bool lies_over(const struct share *share, const char *path)
{
    return path_is_under(path, share->target) &&
           !(strcmp(share->target, "/") == 0 &&
             matches_glob("@(/tmp|/dev|" SCRATCH ")?(/*)", path));
}

bool view_has_share_over(const char *path)
{
    for (const struct share *at = policy.shares; at; at = at->next)
        if (!at->alias && lies_over(at, path))
            return true;
    return false;
}

bool view_has_mount_over(const char *path)
{
    for (const char *const *directory = system_directories; *directory; directory++)
        if (path_is_under(path, *directory))
            return true;
    return view_has_share_over(path);
}

/* Where the link that makes the alias is itself in the jail, the alias needs no mount. */
bool view_mounts_alias(const struct share *share)
{
    return share->alias && !view_has_mount_over(share->target);
}

/* The longest target is on top, then a read-only share, and then the last one given. */
static size_t height_of(const struct share *share)
{
    return 2 * strlen(share->target) + !share->writable;
}

const struct share *view_share_at(const char *path)
{
    const struct share *top = NULL;
    for (const struct share *at = policy.shares; at; at = at->next)
        if (lies_over(at, path) && (!at->alias || view_mounts_alias(at)) &&
            (!top || height_of(at) >= height_of(top)))
            top = at;
    return top;
}

bool view_shows(const char *path)
{
    return view_has_mount_over(path) || view_share_at(path);
}

bool view_is_relocated(const char *path)
{
    const struct share *share = view_share_at(path);
    return share && strcmp(share->source, share->target) != 0;
}

const char *view_source_of(const char *path)
{
    const struct share *share = view_share_at(path);
    return share ? path_moved(path, share->target, share->source) : path;
}

/* A share within a hidden directory is still seen. */
bool view_hides(const char *path)
{
    const struct share *share = view_share_at(path);
    const char *source = view_source_of(path);
    for (size_t i = 0; i < policy.hidden.count; i++)
        if (path_is_under(source, policy.hidden.at[i]) &&
            (!share || path_is_under(policy.hidden.at[i], share->source)))
            return true;
    return false;
}
