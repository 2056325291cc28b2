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

/* As the mounts lie: the longest target is on top, then a real name, then a read-only share, and
 * then the last one given. */
static size_t height_of(const struct share *share)
{
    return 4 * strlen(share->target) + (share->alias ? 0 : 2) + !share->writable;
}

const struct share *view_share_at(const char *path)
{
    const struct share *top = NULL;
    for (const struct share *at = policy.shares; at; at = at->next)
        if (lies_over(at, path) && (!top || height_of(at) >= height_of(top)))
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
    return share && strcmp(share->source, share->target) != 0 &&
           (!share->alias || !view_has_mount_over(share->target));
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
