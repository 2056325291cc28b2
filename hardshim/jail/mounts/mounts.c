/* The jail's own directories are left out where a share lies at or above them. Mounts are made
 * from the top down, so the order of the policy does not matter. Of two at one place, the
 * read-only one is on top. */
#include "hardshim/jail/mounts/mounts.h"

#include "hardshim/jail/mounts/root.h"
#include "hardshim/jail/mounts/watcher.h"
#include "hardshim/jail/policy/view.h"
#include "hardshim/util/cli.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define COVER "cover" /* in place of an option of bubblewrap's: what lies on a hidden path */

static struct mount {
    const char *option, *source, *target;
} * mounts;
static size_t mount_count;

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

/* Watches the path under each alias of its share too. */
static void watch(const struct policy *policy, const char *target, enum restriction restriction)
{
    watcher_add(target, restriction);
    for (const struct share *at = policy->shares; at < policy->shares + policy->share_count; at++)
        if (at->alias && !view_has_mount_over(policy, at->target) &&
            path_is_under(target, at->source))
            watcher_add(path_moved(target, at->source, at->target), restriction);
}

static bool lies_in_writable_share(const struct policy *policy, const struct share *inner)
{
    const struct share *outer = view_share_at(policy, path_from(inner->target, ".."));
    return outer && outer->writable && strcmp(inner->target, "/") != 0;
}

/* A directory is covered by an empty one, and a file by one that cannot be opened. */
static void plan_cover(const char *target, bool is_directory)
{
    plan(COVER, is_directory ? NULL : "/dev/null", target);
}

/* bubblewrap hides what exists, as a share may have to be mounted within it. The watcher does the
 * rest. `path` is the name outside. */
static void restrict_path(const struct policy *policy, const char *path, const char *target,
                          enum restriction restriction)
{
    bool hides = restriction == KEEP_HIDDEN;
    struct stat status;
    const struct share *share = view_share_at(policy, target);
    if (strcmp(view_source_of(policy, target), path) != 0)
        return;
    if (hides && strcmp(resolve_path(path), path) == 0 && stat(path, &status) == 0)
        plan_cover(target, S_ISDIR(status.st_mode));
    if (hides || (share && share->writable && !view_hides(policy, target)))
        watch(policy, target, restriction);
}

/* Restricts each path wherever the jail would show it. */
static void restrict_paths(const struct policy *policy, const struct paths *paths,
                           enum restriction restriction)
{
    for (const char *path = NULL; (path = paths_next(paths, path));) {
        if (view_has_mount_over(policy, path) && !view_share_at(policy, path))
            restrict_path(policy, path, path, restriction);
        for (const struct share *at = policy->shares; at < policy->shares + policy->share_count;
             at++)
            if (!at->alias && path_is_under(path, at->source))
                restrict_path(policy, path, path_moved(path, at->source, at->target), restriction);
    }
}

/* A share's alias shows the same mounts as its real name. */
static void plan_aliases(const struct policy *policy)
{
    size_t count = mount_count;
    for (const struct share *at = policy->shares; at < policy->shares + policy->share_count; at++)
        for (size_t i = 0; at->alias && !view_has_mount_over(policy, at->target) && i < count; i++)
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
        if (!view_has_share_over(policy, *directory))
            plan_entry("--ro-bind", root_source_of(*directory), *directory);
    for (const char *const *directory = private_directories; *directory; directory++)
        if (!view_has_share_over(policy, *directory))
            plan("--tmpfs", NULL, *directory);
    plan("--dev", NULL, "/dev");
    plan("--proc", NULL, "/proc");
    if (geteuid() == 0)
        root_find_private_proc_files(plan_cover);

    /* systemd-resolved keeps this file in /run. */
    char *resolver = has_udp(policy) ? realpath("/etc/resolv.conf", NULL) : NULL;
    if (resolver && !view_has_mount_over(policy, keep(resolver)))
        plan("--ro-bind", resolver, resolver);
}

static int rank(const struct mount *mount)
{
    static const char *const from_bottom[] = {"--tmpfs",   "--symlink",      "--bind",
                                              "--ro-bind", "--ro-bind-data", NULL};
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
    uint64_t size = resources_scratch_size(&policy->resources);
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
    plan_defaults(policy);
    for (const struct share *at = policy->shares; at < policy->shares + policy->share_count; at++) {
        if (!at->alias)
            plan_share(at);
        if (!at->alias && !at->writable && lies_in_writable_share(policy, at))
            watch(policy, at->target, KEEP_READ_ONLY);
    }
    restrict_paths(policy, &policy->hidden, KEEP_HIDDEN);
    restrict_paths(policy, &policy->protected, KEEP_READ_ONLY);
    restrict_paths(policy, &policy->forbidden, KEEP_ABSENT);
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
