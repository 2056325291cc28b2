/* Finds the names that a program gets by resolving an unfair link, for names/resolved_names.c.
 *
 * realpath says so itself. Python, Node.js and sed resolve by hand: they call readlink, and at once
 * look along the link's text up to its target. An archiver calls readlink too, and its next file
 * may be the target, but it has the link from a listing and makes no more than that one look.
 *
 * Why it is safe: this refuses nothing, and can only add to what is judged. It follows no link that
 * the program is not following, so a link to a dead mount cannot hang a backup.
 */
#include "libraceguard-lite/guard/resolving.h"

#include "common/fs/path.h"
#include "common/sys/scratch.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/resolve_walk.h"
#include "libraceguard-lite/guard/walk_links.h"

#include <string.h>

/* An untrusted link whose text this thread has just read. It lies in a scratch buffer. */
struct read_link {
    uid_t owner;
    bool was_listed;
    int directories_seen; /* by looks along its text */
    char *name;           /* in a scratch buffer */
    char text[PATH_MAX + 1];
};

static _Thread_local struct read_link *last_read;
static uint32_t listed_directories[64]; /* a Bloom filter of their spellings */

#define LISTED_WORD(hash) listed_directories[((hash) >> 32) % 64]
#define LISTED_BIT(hash) (1U << ((hash) >> 40) % 32)

void resolving_note_listing(const char *path)
{
    uint64_t hash = name_spelling(path, NULL).text;
    if (!(LISTED_WORD(hash) & LISTED_BIT(hash)))
        __atomic_fetch_or(&LISTED_WORD(hash), LISTED_BIT(hash), __ATOMIC_RELAXED);
}

static bool was_listed(char *name)
{
    char *last = (char *)name_last(name), first = *last;
    *last = '\0';
    uint64_t hash = name_spelling(name, NULL).text;
    *last = first;
    return LISTED_WORD(hash) & LISTED_BIT(hash);
}

struct own_walk {
    struct call call;
    struct walk walk;
};

/* Walks the path as the program's resolver does. `link` is that whose text the path is, if any. */
static struct walker *walk_as_resolver(struct own_walk *own, const char *path,
                                       struct restriction link)
{
    own->call =
        (struct call){.name = {AT_FDCWD, path}, .goal = GOAL_TARGET, .resolved_name = {link, ""}};
    struct walker *walker = walker_begin(&own->call, (struct facts){0}, &own->walk);
    if (walker) {
        walker->tolerates_errors = true;
        walker->fails_anyway = walker_run(walker);
    }
    return walker;
}

/* `physical` is a scratch buffer. */
static bool name_result(const struct walker *walker, char *physical)
{
    return !walker->fails_anyway && walk_absolute(walker->walk, physical, PATH_MAX) &&
           strncat(physical, walker->walk->rest, PATH_MAX - 1);
}

static void remember_if_unfair(const struct walker *walker, const char *name, bool also_relative)
{
    struct restriction restriction = walker_restriction(walker);
    restriction.rules &= RULE_BIT(RULE_FOREIGN_LINK);
    if (restriction.rules)
        resolved_names_remember(name, restriction, also_relative);
}

/* `path` leads to the link's target. Returns false if no walk can follow it. */
static bool judge_target(struct restriction link, const char *path, bool also_relative)
{
    struct own_walk own;
    char *target = scratch_take();
    struct walker *walker = target ? walk_as_resolver(&own, path, link) : NULL;
    bool found = walker && name_result(walker, target);
    if (found)
        remember_if_unfair(walker, target, also_relative);
    /* sed goes on to use the path as it stands. */
    if (found && also_relative && path_physical(AT_FDCWD, path, target, SCRATCH_SIZE))
        remember_if_unfair(walker, target, true);
    if (walker)
        walker_end(walker);
    scratch_return(target);
    return found;
}

/* The path has changed since realpath followed it. If a link on it has only been aimed elsewhere,
 * as by a deploy, its owner answers for the result. Otherwise nobody is known to. */
static struct restriction link_that_has_changed(const struct walker *walker)
{
    for (int i = 0; i < walker->facts.link_count; i++)
        if (walker->links[i].rules & RULE_BIT(RULE_FOREIGN_LINK))
            return (struct restriction){RULE_BIT(RULE_FOREIGN_LINK), walker->links[i].owner, 0};
    bool may_have_changed = walker->walk->swappable && !walker->walk->met_magic;
    if (may_have_changed && !walker->met_swappable_link)
        return restriction_strictest();
    return (struct restriction){0};
}

void resolving_note_realpath(const char *path, const char *result)
{
    struct own_walk own;
    char *ours = strcmp(path, result) != 0 ? scratch_take() : NULL;
    if (!ours)
        return;
    bool has_link = !path_physical(AT_FDCWD, path, ours, SCRATCH_SIZE) || strcmp(ours, result) != 0;
    struct walker *walker = has_link ? walk_as_resolver(&own, path, (struct restriction){0}) : NULL;
    struct restriction changed = {0};
    if (walker && name_result(walker, ours) &&
        name_spelling(ours, NULL).text == name_spelling(result, NULL).text)
        remember_if_unfair(walker, result, false);
    else if (walker)
        changed = link_that_has_changed(walker);
    if (walker)
        walker_end(walker);
    scratch_return(ours);
    if (changed.rules && !judge_target(changed, result, false))
        resolved_names_remember(result, changed, false);
}

/* A link that cannot be found again counts as watched. */
static bool is_watched(const char *name, char *absolute)
{
    const struct call call = {.name = {AT_FDCWD, name}, .goal = GOAL_PARENT};
    struct walk walk;
    struct walker *walker = walker_begin(&call, (struct facts){0}, &walk);
    bool found = walker && walker_run(walker) == 0;
    bool watched = !found || links_are_watched(walker);
    if (!found || !walk_absolute(walker->walk, absolute, SCRATCH_SIZE))
        path_absolute(AT_FDCWD, name, absolute, SCRATCH_SIZE);
    if (walker)
        walker_end(walker);
    return watched && !settings_allows(absolute);
}

/* The link's text as a path from the working directory, in a scratch buffer; or NULL. */
static char *take_path_of_text(const struct read_link *link)
{
    size_t kept = link->text[0] == '/' ? 0 : (size_t)(name_last(link->name) - link->name);
    char *path = name_take_prefix(link->name, kept);
    if (!path)
        return NULL;
    struct text text = {path, SCRATCH_SIZE, kept, false};
    for (const char *at = link->text; *at; at++) {
        bool after_slash = text.length && path[text.length - 1] == '/';
        if (!after_slash || (*at != '/' && strncmp(at, "./", 2) != 0))
            text_add_bytes(&text, at, 1);
    }
    return path;
}

/* `path` leads to the link's target. If no walk can follow it, as through a loop of links, the
 * program will have taken its ".." out as text. */
static void remember_target(const struct read_link *link, const char *path, bool also_relative)
{
    char *name = scratch_take(), *plain = scratch_take();
    if (name && plain && path && is_watched(link->name, name)) {
        path_physical(AT_FDCWD, path, plain, SCRATCH_SIZE);
        const struct restriction of_link = {RULE_BIT(RULE_FOREIGN_LINK), link->owner,
                                            link_names_keep(0, name, plain)};
        if (!judge_target(of_link, path, also_relative))
            judge_target(of_link, plain, also_relative);
    }
    scratch_return(plain);
    scratch_return(name);
}

static void remember_target_of_text(const struct read_link *link, bool also_relative)
{
    char *path = take_path_of_text(link);
    remember_target(link, path, also_relative);
    scratch_return(path);
}

static bool is_target(const struct read_link *link, const char *path)
{
    char *text = take_path_of_text(link), *one = scratch_take(), *other = scratch_take();
    bool same = text && one && other && path_physical(AT_FDCWD, text, one, SCRATCH_SIZE) &&
                path_physical(AT_FDCWD, path, other, SCRATCH_SIZE) && strcmp(one, other) == 0;
    scratch_return(other);
    scratch_return(one);
    scratch_return(text);
    return same;
}

static bool is_along_text(const struct read_link *link, struct name name)
{
    const char *last = name_last(name.path);
    return (name.dirfd == AT_FDCWD || name.path[0] == '/') &&
           memmem(link->text, strlen(link->text), last, strcspn(last, "/"));
}

/* Whoever takes it owns it, so a signal handler cannot free it under them. */
static struct read_link *take_last_read(void)
{
    struct read_link *link = last_read;
    if (link)
        last_read = NULL;
    return link;
}

static void drop(struct read_link *link)
{
    if (link) {
        scratch_return(link->name);
        scratch_return(link);
    }
}

void resolving_note_other_call(void)
{
    drop(take_last_read());
}

void resolving_note_look(struct name name, bool found_directory)
{
    struct read_link *link = take_last_read();
    if (link && is_along_text(link, name)) {
        if (!is_target(link, name.path)) {
            link->directories_seen += found_directory;
            last_read = link;
            return;
        }
        if (!link->was_listed || link->directories_seen)
            remember_target(link, name.path, false);
    }
    drop(link);
}

/* The owner is asked for after the text was read. If the link has gone by then, it is not known. */
static struct read_link *take_untrusted(const char *path, const char *text, size_t length)
{
    struct inode inode;
    bool is_there =
        inode_at(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, &inode) == 0 && S_ISLNK(inode.mode);
    if (is_there ? uid_is_trusted(inode.owner) || path_is_proc_device(inode.device)
                 : path_is_at_or_below(path, "/proc"))
        return NULL;
    struct read_link *link = scratch_take();
    char *name = name_take_prefix(path, strlen(path));
    if (!link || !name) {
        scratch_return(name);
        scratch_return(link);
        return NULL;
    }
    link->owner = is_there ? inode.owner : UNKNOWN_UID;
    link->name = name;
    link->was_listed = was_listed(name);
    link->directories_seen = 0;
    *(char *)mempcpy(link->text, text, length) = '\0';
    return link;
}

/* Only a resolver calls readlink on what is no link, or on a link in the middle of the last text.
 * PHP's asks for PATH_MAX bytes, and may then take the target from its cache with no look at all.
 */
void resolving_note_readlink(const char *path, const char *text, long length, size_t size)
{
    struct read_link *link = take_last_read();
    if (link && is_along_text(link, (struct name){AT_FDCWD, path})) {
        bool at_target = is_target(link, path);
        if (length < 0 && !at_target) {
            link->directories_seen++;
            last_read = link;
            return;
        }
        if (length < 0 || !link->was_listed || link->directories_seen)
            remember_target_of_text(link, at_target);
    }
    drop(link);
    link = length > 0 && length < PATH_MAX ? take_untrusted(path, text, (size_t)length) : NULL;
    if (link && program_caches_resolved_names()) {
        if (size == PATH_MAX)
            remember_target_of_text(link, false);
        drop(link);
    } else {
        last_read = link;
    }
}
