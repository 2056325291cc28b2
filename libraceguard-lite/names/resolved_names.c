#include "libraceguard-lite/names/resolved_names.h"

#include "common/fs/fs.h"
#include "common/sys/sys.h"
#include "common/sys/text.h"
#include "libraceguard-lite/names/dangling.h"
#include "libraceguard-lite/names/link_names.h"
#include "libraceguard-lite/names/looks.h"

#include <fcntl.h>
#include <string.h>

#define KEPT 256
#define LIFETIME (2 * SECOND)
#define LIFETIME_IN_CALLS 200
#define LIFETIME_IN_PHP (122 * SECOND)

LARGE struct kept_name {
    uint64_t hash;
    struct restriction restriction;
    bool also_relative;
    int64_t last_time;
    uint64_t last_call;
} kept_names[KEPT];

static unsigned count;
static uint64_t calls;
static const struct kept_name *latest; /* the last to expire */

static bool is_php;

/* It is NULL unless the program is PHP. */
extern void realpath_cache_clean(void) __attribute__((weak, visibility("default")));

/* Apache loads PHP after the weak symbols are bound, so Apache is asked. That takes no lock. */
bool program_is_php(void)
{
    static const char modules[][12] = {"mod_php.c", "mod_php7.c", "mod_php5.c"};
    bool found = realpath_cache_clean;
    for (size_t i = 0; ap_find_linked_module && i < sizeof modules / sizeof *modules; i++)
        found = found || ap_find_linked_module(modules[i]);
    if (found)
        is_php = true;
    return found;
}

/* The caller of a set-id program can stop it for as long as it likes. */
static bool has_expired(const struct kept_name *kept)
{
    if (is_php)
        return coarse_clock() > kept->last_time + LIFETIME_IN_PHP;
    return calls > kept->last_call + LIFETIME_IN_CALLS ||
           (!process_is_set_id() && coarse_clock() > kept->last_time + LIFETIME);
}

/* Takes one more component into the hash of a path's start. Returns false at the end. */
static bool hash_next(const char **path, uint64_t *hash)
{
    for (size_t length; *(*path += strspn(*path, "/")); *path += length) {
        length = strcspn(*path, "/");
        if (length > 1 || **path != '.') {
            *hash = hash_quickly(*hash, *path, length);
            *path += length;
            return true;
        }
    }
    return false;
}

bool resolved_names_remember(const char *path, struct restriction restriction, bool also_relative)
{
    uint64_t hash = 0;
    while (hash_next(&path, &hash))
        continue;
    struct kept_name *kept = kept_names;
    const struct kept_name *end = kept_names + (count < KEPT ? count : KEPT);
    while (kept < end && kept->hash != hash)
        kept++;
    if (kept == end)
        kept = &kept_names[__atomic_fetch_add(&count, 1, __ATOMIC_RELAXED) % KEPT];
    bool is_live = kept->restriction.rules && !has_expired(kept);
    bool pushes_out = is_live && kept->hash != hash;
    if (is_live && !pushes_out) {
        restriction = restriction_join(restriction, kept->restriction);
        also_relative |= kept->also_relative;
    }
    /* Another thread may be about to use this very name, and must never see it as expired. */
    *kept = (struct kept_name){hash, restriction, also_relative, coarse_clock(), calls};
    latest = kept;
    return !pushes_out;
}

void resolved_names_count_call(void)
{
    if (latest)
        calls++;
}

bool resolved_names_exist(void)
{
    return latest && !has_expired(latest);
}

/* One link to "/" must not restrict every name. If PHP got /a/b through such a link, it has called
 * lstat on LINK/a or LINK/a/b, so only those names are restricted. */
static bool came_through_link_to_root(const struct kept_name *kept, const char *path)
{
    const struct link_names *names = link_names_find(kept->restriction.names);
    char *through = is_php && names && !has_expired(kept) ? scratch_take() : NULL;
    if (!through)
        return false;
    size_t start = strnlen(names->link, LINK_NAME_SIZE), length = strlen(path);
    memcpy(mempcpy(through, names->link, start), path, length + 1);
    bool found = false;
    for (size_t end = 2; !found && end <= length; end++)
        found = path[end - 1] != '/' && (!path[end] || path[end] == '/') &&
                looks_include((struct name){AT_FDCWD, through}, start + end);
    scratch_return(through);
    return found;
}

/* Finds the longest kept name that the path starts with. A hash of 0 is that of "/". */
static bool find_start_of(const char *path, bool is_relative, struct resolved_name *found)
{
    found->rest = NULL;
    for (unsigned place = 0; !is_relative && place < KEPT && place < count; place++)
        if (!kept_names[place].hash && came_through_link_to_root(&kept_names[place], path))
            *found = (struct resolved_name){kept_names[place].restriction, path + strspn(path, "/"),
                                            place};
    for (uint64_t hash = 0; hash_next(&path, &hash);) {
        for (unsigned place = 0; place < KEPT && place < count; place++) {
            const struct kept_name *kept = &kept_names[place];
            if (kept->hash == hash && (kept->also_relative || !is_relative) && !has_expired(kept))
                *found = (struct resolved_name){kept->restriction, path + strspn(path, "/"), place};
        }
    }
    return found->rest;
}

bool resolved_names_find(struct name name, struct resolved_name *found)
{
    if (name.path[0] == '/' && find_start_of(name.path, false, found))
        return true;
    bool any_relative = false;
    for (unsigned place = 0; place < KEPT && place < count; place++)
        any_relative |= kept_names[place].also_relative;
    char *absolute = any_relative ? scratch_take() : NULL;
    bool is_found = absolute && path_physical(name.dirfd, name.path, absolute, SCRATCH_SIZE) &&
                    find_start_of(absolute, true, found) && !*found->rest;
    scratch_return(absolute);
    found->rest = "";
    if (!is_found)
        found->restriction.rules = 0;
    return is_found;
}

void resolved_names_renew(const struct resolved_name *found)
{
    if (is_php)
        return;
    struct kept_name *kept = &kept_names[found->place];
    kept->last_time = coarse_clock();
    kept->last_call = calls;
    latest = kept;
}
