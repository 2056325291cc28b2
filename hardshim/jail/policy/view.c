#include "hardshim/jail/policy/view.h"

#include <string.h>

const char *const system_directories[] = {"/usr", "/etc",   "/opt",   "/bin",    "/sbin",
                                          "/lib", "/lib32", "/lib64", "/libx32", NULL};

const char *const private_directories[] = {SCRATCH, "/tmp", "/var/tmp", "/dev/shm", NULL};

static bool is_root(const struct share *share)
{
    return strcmp(share->target, "/") == 0;
}

bool view_has_share_over(const struct policy *policy, const char *path)
{
    for (size_t i = 0; i < policy->share_count; i++)
        if (!policy->shares[i].alias && path_is_under(path, policy->shares[i].target) &&
            !(is_root(&policy->shares[i]) &&
              (path_is_under(path, "/tmp") || path_is_under(path, "/dev") ||
               path_is_under(path, SCRATCH))))
            return true;
    return false;
}

bool view_has_mount_over(const struct policy *policy, const char *path)
{
    for (const char *const *directory = system_directories; *directory; directory++)
        if (path_is_under(path, *directory))
            return true;
    return view_has_share_over(policy, path);
}

const struct share *view_share_at(const struct policy *policy, const char *path)
{
    const struct share *inner = NULL;
    for (const struct share *at = policy->shares; at < policy->shares + policy->share_count; at++)
        if (path_is_under(path, at->target) &&
            (!is_root(at) || view_has_share_over(policy, path)) &&
            (!inner || strlen(at->target) + !at->writable > strlen(inner->target)))
            inner = at;
    return inner;
}

bool view_shows(const struct policy *policy, const char *path)
{
    return view_has_mount_over(policy, path) || view_share_at(policy, path);
}

bool view_is_relocated(const struct policy *policy, const char *path)
{
    const struct share *share = view_share_at(policy, path);
    return share && strcmp(share->source, share->target) != 0 &&
           (!share->alias || !view_has_mount_over(policy, share->target));
}

const char *view_source_of(const struct policy *policy, const char *path)
{
    const struct share *share = view_share_at(policy, path);
    return share ? path_moved(path, share->target, share->source) : path;
}

/* A share within a hidden directory is still seen. */
bool view_hides(const struct policy *policy, const char *path)
{
    const struct share *share = view_share_at(policy, path);
    for (const char *at = NULL; (at = paths_next(&policy->hidden, at));)
        if (path_is_under(view_source_of(policy, path), at) &&
            (!share || path_is_under(at, share->source)))
            return true;
    return false;
}
