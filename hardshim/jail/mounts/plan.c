/* Lists the jail's mounts, and sorts them so that each comes after those that it lies in. The order
 * of the policy therefore does not matter. Of the shares at one place, only the one that
 * view_share_at() names is mounted. The jail's own directories are left out where a share lies at
 * or above them. */
#include "hardshim/jail/mounts/mounts.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

/* Of two mounts at one place, the one that is later in this list is on top. */
enum layer { OWN, SHARED, GENERATED, HIDDEN_FILE, HIDDEN_DIRECTORY };

static struct mount {
    const char *target;
    enum layer layer;
    const char *words[6]; /* bubblewrap's arguments before the target, and then NULL */
} * mounts;
static size_t mount_count;

static void plan(struct mount mount)
{
    mounts = grown(mounts, mount_count, sizeof mount);
    mounts[mount_count++] = mount;
}

static void plan_bind(const char *source, const char *target, bool writable)
{
    char text[PATH_MAX] = "";
    if (readlink(source, text, sizeof text - 1) > 0)
        plan((struct mount){target, SHARED, {"--symlink", format("%s", text)}});
    else
        plan((struct mount){target, SHARED, {writable ? "--bind" : "--ro-bind", source}});
}

/* Entry by entry, so that the jail's own directories can stand beside them. */
static void plan_root(const struct share *share)
{
    DIR *directory = opendir(share->source);
    if (!directory)
        die("cannot list %s: %m", quoted(share->source));
    for (const struct dirent *entry; (entry = readdir(directory));) {
        const char *target = format("/%s", entry->d_name);
        const char *source = path_from(share->source, entry->d_name);
        if (!matches_glob("@(/.|/..|/proc)", target) && view_share_at(target) == share &&
            path_exists(source))
            plan_bind(source, target, share->writable);
    }
    closedir(directory);
}

/* A directory is covered by an empty one, and a file by one that cannot be opened. */
static void plan_cover(const char *target, mode_t mode)
{
    if (S_ISDIR(mode))
        plan((struct mount){target, HIDDEN_DIRECTORY, {"--tmpfs"}});
    else if (mode)
        plan((struct mount){target, HIDDEN_FILE, {"--ro-bind", "/dev/null"}});
}

static void plan_private_directory(const char *target)
{
    const char *mode = strcmp(target, SCRATCH) == 0 ? "0755" : "1777";
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    const char *size = format("%" PRIu64, policy.scratch_bytes ? policy.scratch_bytes : memory / 8);
    if (policy.scratch_bytes == UNLIMITED)
        plan((struct mount){target, OWN, {"--perms", mode, "--tmpfs"}});
    else
        plan((struct mount){target, OWN, {"--perms", mode, "--size", size, "--tmpfs"}});
}

static void plan_generated(const char *target, int fd)
{
    if (fd >= 0)
        plan((struct mount){
            target, GENERATED, {"--perms", "0644", "--ro-bind-data", format("%d", fd)}});
}

static void plan_defaults(void)
{
    for (const char *const *directory = system_directories; *directory; directory++)
        if (!view_has_share_over(*directory) && path_exists(*directory))
            plan_bind(root_source_of(*directory), *directory, false);
    for (const char *const *directory = private_directories; *directory; directory++)
        if (!view_has_share_over(*directory))
            plan_private_directory(*directory);
    plan((struct mount){"/dev", OWN, {"--dev"}});
    plan((struct mount){"/proc", OWN, {"--proc"}});
    struct strings root_only = {0};
    if (geteuid() == 0)
        root_find_private("/proc", &root_only);
    for (size_t i = 0; i < root_only.count; i++)
        plan_cover(root_only.at[i], mode_of(root_only.at[i]));

    /* systemd-resolved keeps this file in /run. */
    const char *resolver = ranges_have(&policy.connect, true) ? path_real("/etc/resolv.conf") : "";
    if (mode_of(resolver) && !view_has_mount_over(resolver))
        plan_bind(resolver, resolver, false);
}

/* Watches the path under each alias of its share too. */
static void watch(const char *target, enum restriction restriction)
{
    watcher_add(target, restriction);
    for (const struct share *at = policy.shares; at; at = at->next)
        if (view_mounts_alias(at) && path_is_under(target, at->source))
            watcher_add(path_moved(target, at->source, at->target), restriction);
}

static void plan_share(const struct share *share)
{
    const struct share *outer = view_share_at(parent_path(share->target));
    if (strcmp(share->target, "/") == 0) {
        plan_root(share);
        return;
    }
    plan_bind(share->source, share->target, share->writable);
    if (!share->writable && outer && outer->writable)
        watch(share->target, KEEP_READ_ONLY);
}

/* bubblewrap hides what exists, as a share may have to be mounted within it. The watcher does the
 * rest. `path` is the name outside. */
static void restrict_at(const char *target, const char *path, enum restriction restriction)
{
    bool hides = restriction == KEEP_HIDDEN;
    const struct share *share = view_share_at(target);
    if (strcmp(view_source_of(target), path) != 0)
        return;
    if (hides && strcmp(resolve_path(path), path) == 0)
        plan_cover(target, mode_of(path));
    if (hides || (share && share->writable && !view_hides(target)))
        watch(target, restriction);
}

/* Restricts each path wherever the jail would show it. */
static void restrict_paths(const struct strings *paths, enum restriction restriction)
{
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->at[i];
        if (view_has_mount_over(path) && !view_share_at(path))
            restrict_at(path, path, restriction);
        for (const struct share *at = policy.shares; at; at = at->next)
            if (!at->alias && path_is_under(path, at->source))
                restrict_at(path_moved(path, at->source, at->target), path, restriction);
    }
}

/* A share's alias shows the same mounts as its real name, except where another share lies in it. */
static void plan_aliases(void)
{
    size_t count = mount_count;
    for (const struct share *at = policy.shares; at; at = at->next)
        for (size_t i = 0; view_mounts_alias(at) && i < count; i++) {
            struct mount copy = mounts[i];
            if (!path_is_under(copy.target, at->source))
                continue;
            copy.target = path_moved(copy.target, at->source, at->target);
            if (!view_has_share_over(copy.target))
                plan(copy);
        }
}

static int by_place(const void *first, const void *second)
{
    const struct mount *a = first, *b = second;
    int order = strcmp(a->target, b->target);
    return order ? order : (int)a->layer - (int)b->layer;
}

void mounts_add(struct strings *arguments)
{
    plan_defaults();
    for (const struct share *at = policy.shares; at; at = at->next)
        if (!at->alias && view_share_at(at->target) == at)
            plan_share(at);
    restrict_paths(&policy.hidden, KEEP_HIDDEN);
    restrict_paths(&policy.protected, KEEP_READ_ONLY);
    restrict_paths(&policy.forbidden, KEEP_ABSENT);
    plan_aliases();
    plan_generated("/etc/hosts", make_hosts_file());
    plan_generated("/etc/passwd", make_passwd_file());
    qsort(mounts, mount_count, sizeof *mounts, by_place);
    for (size_t i = 0; i < mount_count; i++) {
        strings_add_all(arguments, mounts[i].words);
        strings_add(arguments, mounts[i].target);
    }
    for (size_t i = 0; i < mount_count; i++)
        if (mounts[i].layer == HIDDEN_DIRECTORY)
            ADD_STRINGS(arguments, "--remount-ro", mounts[i].target);
    ADD_STRINGS(arguments, "--remount-ro", "/", "--remount-ro", "/dev");
    /* Some of /proc is the whole machine's, and asks only for root's uid. */
    if (geteuid() == 0)
        ADD_STRINGS(arguments, "--remount-ro", "/proc");
}
