/* The jail's own directories are left out where a share lies at or above them. Mounts are made
 * from the top down, so the order of the policy does not matter. Of two at one place, the
 * read-only one is on top. */
#include "hardshim/jail/mounts.h"

#include "hardshim/jail/view.h"
#include "hardshim/util/cli.h"

#include <argz.h>
#include <dirent.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define COVER "cover" /* in place of an option of bubblewrap's: what lies on a hidden path */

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

static void plan_share(const struct share *share)
{
    const char *option = share->writable ? "--bind" : "--ro-bind";
    if (strcmp(share->target, "/") == 0)
        plan_root(option, share->source);
    else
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
    if (type == FTW_NS || find_secret(path, status, type, place) ||
        view_has_share_over(planned, path) || view_hides(planned, path))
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
        if (!at->alias && strcmp(at->target, inner->target) != 0 &&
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
static void plan_cover(const struct policy *policy, const char *path, const char *target,
                       bool hides)
{
    struct stat status;
    const struct share *share = view_share_at(policy, target);
    if (strcmp(view_source_of(policy, target), path) != 0 || stat(path, &status) != 0)
        return;
    if (hides)
        plan(COVER, S_ISDIR(status.st_mode) ? NULL : "/dev/null", target);
    else if (share && share->writable && !view_hides(policy, target))
        plan("--ro-bind", path, target);
    else
        return;
    pin_way_to(policy, &(struct share){.target = target});
}

/* Hides each path of an argz vector, or makes it read-only, wherever the jail would show it. */
static void plan_covers(const struct policy *policy, const char *paths, size_t size, bool hides)
{
    for (const char *path = NULL; (path = argz_next(paths, size, path));) {
        if (view_covers(policy, path) && !view_share_at(policy, path))
            plan_cover(policy, path, path, hides);
        for (const struct share *at = policy->shares; at < policy->shares + policy->share_count;
             at++)
            if (!at->alias && path_is_under(path, at->source))
                plan_cover(policy, path, path_moved(path, at->source, at->target), hides);
    }
}

/* A share's second name shows the very mounts that its real name does. */
static void plan_aliases(const struct policy *policy)
{
    size_t count = mount_count;
    for (const struct share *at = policy->shares; at < policy->shares + policy->share_count; at++)
        for (size_t i = 0; at->alias && !view_covers(policy, at->target) && i < count; i++)
            if (path_is_under(mounts[i].target, at->source))
                plan(mounts[i].option, mounts[i].source,
                     path_moved(mounts[i].target, at->source, at->target));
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
        if (!view_has_share_over(policy, *directory) &&
            (geteuid() != 0 || strcmp(*directory, "/etc") != 0))
            plan_entry("--ro-bind", *directory, *directory);
    for (const char *const *directory = private_directories; *directory; directory++)
        if (!view_has_share_over(policy, *directory))
            plan("--tmpfs", NULL, *directory);
    plan("--dev", NULL, "/dev");
    plan("--proc", NULL, "/proc");

    if (geteuid() == 0 && !view_has_share_over(policy, "/etc") &&
        nftw("/etc", plan_without_secrets, 16, FTW_PHYS | FTW_ACTIONRETVAL) != 0)
        die("cannot look for secrets in /etc: %m");

    /* systemd-resolved keeps this file in /run. */
    char *resolver = has_udp(policy) ? realpath("/etc/resolv.conf", NULL) : NULL;
    if (resolver && !view_covers(policy, keep(resolver)))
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
        if (!at->alias)
            plan_share(at);
        if (!at->alias && !at->writable)
            pin_way_to(policy, at);
    }
    plan_covers(policy, policy->hidden, policy->hidden_size, true);
    plan_covers(policy, policy->protected, policy->protected_size, false);
    plan_aliases(policy);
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
