/* The jail's own directories are left out where a share lies at or above them. Mounts are made
 * from the top down, so the order of the policy does not matter. Of two at one place, the
 * read-only one is on top. */
#include "hardshim/jail/mounts.h"

#include "hardshim/cli.h"

#include <argz.h>
#include <dirent.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define COVER "cover" /* in place of an option of bubblewrap's: what lies on a hidden path */

static const char *const system_directories[] = {"/usr", "/etc",   "/opt",   "/bin",    "/sbin",
                                                 "/lib", "/lib32", "/lib64", "/libx32", NULL};
static const char *const private_directories[] = {SCRATCH, "/tmp", "/var/tmp", "/dev/shm", NULL};

static struct mount {
    const char *option, *source, *target;
} * mounts;
static size_t mount_count;
static const struct policy *planned; /* nftw passes no context */

void arguments_add(struct arguments *list, const char *const more[])
{
    for (; *more; more++) {
        list->at = allocated(reallocarray(list->at, list->count + 2, sizeof *list->at));
        list->at[list->count++] = *more;
        list->at[list->count] = NULL;
    }
}

static void plan(const char *option, const char *source, const char *target)
{
    mounts = allocated(reallocarray(mounts, mount_count + 1, sizeof *mounts));
    mounts[mount_count++] = (struct mount){option, source, target};
}

static bool is_root(const struct share *share)
{
    return strcmp(share->target, "/") == 0;
}

static bool is_shared(const struct policy *policy, const char *path)
{
    for (size_t i = 0; i < policy->share_count; i++)
        if (!policy->shares[i].alias && path_is_under(path, policy->shares[i].target) &&
            !(is_root(&policy->shares[i]) &&
              (path_is_under(path, "/tmp") || path_is_under(path, "/dev") ||
               path_is_under(path, SCRATCH))))
            return true;
    return false;
}

bool mounts_cover(const struct policy *policy, const char *path)
{
    for (const char *const *directory = system_directories; *directory; directory++)
        if (path_is_under(path, *directory))
            return true;
    return is_shared(policy, path);
}

const struct share *mounts_share_at(const struct policy *policy, const char *path)
{
    const struct share *inner = NULL;
    for (const struct share *at = policy->shares; at < policy->shares + policy->share_count; at++)
        if (path_is_under(path, at->target) && (!is_root(at) || is_shared(policy, path)) &&
            (!inner || strlen(at->target) + !at->writable > strlen(inner->target)))
            inner = at;
    return inner;
}

bool mounts_show(const struct policy *policy, const char *path)
{
    return mounts_cover(policy, path) || mounts_share_at(policy, path);
}

bool mounts_replace(const struct policy *policy, const char *path)
{
    const struct share *share = mounts_share_at(policy, path);
    return share && strcmp(share->source, share->target) != 0 &&
           (!share->alias || !mounts_cover(policy, share->target));
}

/* Where a path of the jail lies outside, as far as the shares tell. */
static const char *source_of(const struct policy *policy, const char *path)
{
    const struct share *share = mounts_share_at(policy, path);
    return share ? path_from(share->source, format("./%s", path + strlen(share->target))) : path;
}

#define EACH_HIDDEN(policy, path)                                                                  \
    for (const char *(path) = NULL;                                                                \
         ((path) = argz_next((policy)->hidden, (policy)->hidden_size, path));)

bool mounts_hide(const struct policy *policy, const char *path)
{
    EACH_HIDDEN(policy, hidden)
    if (path_is_under(source_of(policy, path), hidden))
        return true;
    return false;
}

static void plan_entry(const char *option, const char *source, const char *target)
{
    char text[PATH_MAX] = "";
    if (readlink(source, text, sizeof text - 1) > 0)
        plan("--symlink", format("%s", text), target);
    else if (access(source, F_OK) == 0)
        plan(option, source, target);
}

/* Entry by entry, so that the jail's own directories can stand beside them. */
static void plan_root(const char *option, const char *source)
{
    DIR *directory = opendir(source);
    if (!directory)
        die("cannot list %s: %m", quoted(source));
    for (const struct dirent *entry; (entry = readdir(directory));) {
        const char *target = format("/%s", entry->d_name);
        if (!strstr("/./../dev/proc/tmp" SCRATCH "/", format("%s/", target)))
            plan_entry(option, path_from(source, entry->d_name), target);
    }
    closedir(directory);
}

static bool is_mounted(const struct policy *policy, const struct share *share)
{
    return !share->alias || !mounts_cover(policy, share->target);
}

static void plan_share(const struct policy *policy, const struct share *share)
{
    const char *option = share->writable ? "--bind" : "--ro-bind";
    if (is_root(share))
        plan_root(option, share->source);
    else if (is_mounted(policy, share))
        plan(option, share->source, share->target);
}

static int find_secret(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)path, (void)place;
    return type != FTW_NS && !(status->st_mode & S_IROTH);
}

/* Even with no capability, root owns /etc/shadow and the machine's keys. Covering them up would not
 * do, as a mount goes away when its file is replaced. So a directory that holds any is rebuilt. */
static int plan_without_secrets(const char *path, const struct stat *status, int type,
                                struct FTW *place)
{
    if (type == FTW_NS || find_secret(path, status, type, place) || is_shared(planned, path) ||
        mounts_hide(planned, path))
        return FTW_SKIP_SUBTREE;
    path = format("%s", path);
    if (type == FTW_D && (place->level == 0 || nftw(path, find_secret, 16, FTW_PHYS) != 0)) {
        plan("--dir", NULL, path);
        return FTW_CONTINUE;
    }
    plan_entry("--ro-bind-try", path, path);
    return FTW_SKIP_SUBTREE;
}

/* Pins each directory above a share. Otherwise the prisoner could rename one, and put a directory
 * of its own in that place. */
static void pin_way_to(const struct policy *policy, const struct share *inner)
{
    const struct share *outer = NULL;
    for (const struct share *at = policy->shares; at < policy->shares + policy->share_count; at++)
        if (is_mounted(policy, at) && strcmp(at->target, inner->target) != 0 &&
            path_is_under(inner->target, at->target) &&
            (!outer || strlen(at->target) + !at->writable > strlen(outer->target)))
            outer = at;
    if (!outer || !outer->writable)
        return;
    const char *rest = inner->target + strlen(outer->target), *slash = rest;
    while ((slash = strchr(slash + 1, '/'))) {
        const char *source = path_from(outer->source, format("./%.*s", (int)(slash - rest), rest));
        char real[PATH_MAX];
        if (realpath(source, real) && strcmp(real, source) == 0)
            plan("--bind", source, format("%.*s", (int)(slash - inner->target), inner->target));
    }
}

/* A directory is covered by an empty one, and a file by one that cannot be opened. */
static void plan_cover(const struct policy *policy, const char *hidden, const char *target)
{
    struct stat status;
    if (strcmp(source_of(policy, target), hidden) != 0 || stat(hidden, &status) != 0)
        return;
    plan(COVER, S_ISDIR(status.st_mode) ? NULL : "/dev/null", target);
    pin_way_to(policy, &(struct share){.target = target});
}

static void plan_hiding(const struct policy *policy, const char *hidden)
{
    if (mounts_cover(policy, hidden) && !mounts_share_at(policy, hidden))
        plan_cover(policy, hidden, hidden);
    for (const struct share *at = policy->shares; at < policy->shares + policy->share_count; at++)
        if (is_mounted(policy, at) && path_is_under(hidden, at->source))
            plan_cover(policy, hidden,
                       path_from(at->target, format("./%s", hidden + strlen(at->source))));
}

/* A read-only share must be so under each name that a writable one has. */
static void plan_under_aliases(const struct policy *policy, const struct share *inner)
{
    for (const struct share *at = policy->shares; at < policy->shares + policy->share_count; at++) {
        if (!at->alias || !at->writable || !is_mounted(policy, at) ||
            !path_is_under(inner->target, at->source))
            continue;
        const char *target =
            path_from(at->target, format("./%s", inner->target + strlen(at->source)));
        plan("--ro-bind", inner->source, target);
        pin_way_to(policy, &(struct share){.target = target});
    }
}

static bool has_udp(const struct policy *policy)
{
    for (size_t i = 0; i < policy->connect.count; i++)
        if (policy->connect.at[i].udp)
            return true;
    return false;
}

static void plan_defaults(const struct policy *policy)
{
    for (const char *const *directory = system_directories; *directory; directory++)
        if (!is_shared(policy, *directory) && (geteuid() != 0 || strcmp(*directory, "/etc") != 0))
            plan_entry("--ro-bind", *directory, *directory);
    for (const char *const *directory = private_directories; *directory; directory++)
        if (!is_shared(policy, *directory))
            plan("--tmpfs", NULL, *directory);
    plan("--dev", NULL, "/dev");
    plan("--proc", NULL, "/proc");

    if (geteuid() == 0 && !is_shared(policy, "/etc") &&
        nftw("/etc", plan_without_secrets, 16, FTW_PHYS | FTW_ACTIONRETVAL) != 0)
        die("cannot look for secrets in /etc: %m");

    /* systemd-resolved keeps this file in /run. */
    char *resolver = has_udp(policy) ? realpath("/etc/resolv.conf", NULL) : NULL;
    if (resolver && !mounts_cover(policy, keep(resolver)))
        plan("--ro-bind", resolver, resolver);
}

static int rank(const struct mount *mount)
{
    static const char *const from_bottom[] = {"--dir",          "--tmpfs", "--symlink",
                                              "--ro-bind-try",  "--bind",  "--ro-bind",
                                              "--ro-bind-data", NULL};
    int place = 0;
    while (from_bottom[place] && strcmp(mount->option, from_bottom[place]) != 0)
        place++;
    return place;
}

static int by_place(const void *first, const void *second)
{
    const struct mount *a = first, *b = second;
    int order = strcmp(a->target, b->target);
    return order ? order : rank(a) - rank(b);
}

static void add_mount(struct arguments *list, const struct policy *policy,
                      const struct mount *mount)
{
    const char *option = mount->option;
    uint64_t size = limits_scratch_size(&policy->limits);
    if (strcmp(option, "--tmpfs") == 0 && strcmp(mount->target, SCRATCH) != 0)
        ADD_ARGUMENTS(list, "--perms", "1777");
    if (strcmp(option, "--tmpfs") == 0 && size != UNLIMITED)
        ADD_ARGUMENTS(list, "--size", format("%" PRIu64, size));
    if (strcmp(option, "--ro-bind-data") == 0)
        ADD_ARGUMENTS(list, "--perms", "0644");
    if (strcmp(option, COVER) == 0)
        option = mount->source ? "--ro-bind" : "--tmpfs";
    ADD_ARGUMENTS(list, option, mount->source);
    ADD_ARGUMENTS(list, mount->target);
}

void mounts_add(struct arguments *list, const struct policy *policy, int hosts, int passwd)
{
    planned = policy;
    plan_defaults(policy);
    for (const struct share *at = policy->shares; at < policy->shares + policy->share_count; at++) {
        plan_share(policy, at);
        if (!at->alias && !at->writable) {
            pin_way_to(policy, at);
            plan_under_aliases(policy, at);
        }
    }
    EACH_HIDDEN(policy, hidden)
    plan_hiding(policy, hidden);
    if (hosts >= 0)
        plan("--ro-bind-data", format("%d", hosts), "/etc/hosts");
    if (passwd >= 0)
        plan("--ro-bind-data", format("%d", passwd), "/etc/passwd");
    qsort(mounts, mount_count, sizeof *mounts, by_place);
    for (const struct mount *mount = mounts; mount < mounts + mount_count; mount++)
        add_mount(list, policy, mount);
    for (const struct mount *mount = mounts; mount < mounts + mount_count; mount++)
        if (strcmp(mount->option, COVER) == 0 && !mount->source)
            ADD_ARGUMENTS(list, "--remount-ro", mount->target);
    ADD_ARGUMENTS(list, "--remount-ro", "/", "--remount-ro", "/dev");
    /* Some of /proc is the whole machine's, and asks only for root's uid. */
    if (geteuid() == 0)
        ADD_ARGUMENTS(list, "--remount-ro", "/proc");
}
