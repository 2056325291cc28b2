/* Finds the names that a program gets by resolving an unfair link, for names/resolved_names.c.
 *
 * realpath says so itself. Python, Node.js and sed resolve by hand: they call readlink, and at once
 * call lstat on each name in the link's text, up to its target. An archiver calls readlink too, and
 * its next file may be the target. So one call on the target is not enough if the link came from a
 * listing of its directory, or if the call is a stat, which no resolver makes.
 *
 * Why it is safe: this only adds to what the rules are asked about, so a mistake here is a missed
 * or a false refusal, and opens no other way round them. It follows no link that the program is not
 * following, so a link to a dead mount cannot hang a backup.
 */
#include "libraceguard-lite/guard/track_realpath.h"

#include "common/fs/fs.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/report.h"
#include "libraceguard-lite/guard/walker.h"
#include "libraceguard-lite/names/sets.h"

#include <string.h>

/* An untrusted link whose text this thread has just read. It lies in a scratch buffer. */
struct read_link {
    uid_t owner;
    bool was_listed;
    bool is_being_followed; /* a look along its text has shown that */
    char *name;             /* in a scratch buffer */
    char text[PATH_MAX + 1];
};

/* Each thread's is in a slot, where a later thread finds and frees it if this one ends. */
#define SLOTS 256
LARGE struct read_link *read_links[SLOTS];
static _Thread_local struct read_link **own_slot;

#define LISTED_WORDS 256
LARGE uint32_t listed_directories[LISTED_WORDS]; /* a Bloom filter of their spellings */

void track_opendir(const char *path)
{
    bloom_add(listed_directories, LISTED_WORDS, (uint32_t)name_spelling(path, NULL).text);
}

static bool was_listed(char *name)
{
    char *last = (char *)name_last(name), first = *last;
    *last = '\0';
    uint32_t key = (uint32_t)name_spelling(name, NULL).text;
    *last = first;
    return bloom_has(listed_directories, LISTED_WORDS, key);
}

struct own_walk {
    struct call call;
    struct walk walk;
};

/* Walks the path as the program's resolver does. `link` is that whose text the path is, if any. */
static struct walker *walk_as_resolver(struct own_walk *own, const char *path,
                                       struct restriction link)
{
    own->call = (struct call){
        .name = {AT_FDCWD, path}, .goal = GOAL_TARGET, .resolved_name = {link, "", 0}};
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

static void remember(const char *name, struct restriction restriction, bool also_relative)
{
    if (!resolved_names_remember(name, restriction, also_relative))
        report_unguarded((struct name){AT_FDCWD, name},
                         "the program has resolved too many unfair links to remember them all");
}

static void remember_if_unfair(const struct walker *walker, const char *name, bool also_relative)
{
    struct restriction restriction = walker_restriction(walker);
    restriction.rules &= RULE_BIT(RULE_FOREIGN_LINK);
    if (restriction.rules)
        remember(name, restriction, also_relative);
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

void track_realpath(const char *path, const char *result)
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
        remember(result, changed, false);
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

/* A text such as "/" or ".." ends in no name to look at, and Node.js does not look again at the
 * link's own ancestors. The next name is then in the target. */
static bool is_in_unnamed_target(const struct read_link *link, const char *path)
{
    const char *end = name_last(link->text);
    if (end[strspn(end, "./")] && !path_is_under(link->name, link->text))
        return false;
    char *directory = name_take_prefix(path, (size_t)(name_last(path) - path));
    bool is_in = directory && is_target(link, *directory ? directory : ".");
    scratch_return(directory);
    return is_in;
}

static bool is_along_text(const struct read_link *link, const char *path)
{
    const char *last = name_last(path);
    return memmem(link->text, strlen(link->text), last, strcspn(last, "/"));
}

/* sed puts the text after the link's directory, and goes on to use that name as it stands. */
static bool ends_with_text(const struct read_link *link, const char *path)
{
    size_t length = strlen(path), text_length = strlen(link->text);
    return !link->was_listed && length >= text_length &&
           strcmp(path + length - text_length, link->text) == 0;
}

/* Whoever takes it owns it, so a signal handler cannot free it under them. */
static struct read_link *take_last_read(void)
{
    return own_slot && *own_slot ? __atomic_exchange_n(own_slot, NULL, __ATOMIC_ACQ_REL) : NULL;
}

static void drop(struct read_link *link)
{
    if (link) {
        scratch_return(link->name);
        scratch_return(link);
    }
}

static void keep_as_last_read(struct read_link *link)
{
    static unsigned threads;
    if (!own_slot)
        own_slot = &read_links[__atomic_fetch_add(&threads, 1, __ATOMIC_RELAXED) % SLOTS];
    drop(__atomic_exchange_n(own_slot, link, __ATOMIC_ACQ_REL));
}

void track_other_call(void)
{
    drop(take_last_read());
}

/* A text may pass its target many times, so the link is kept while the looks stay along it. */
void track_stat(struct name name, bool follows_links, bool found_directory)
{
    struct read_link *link = take_last_read();
    if (!link || (name.dirfd != AT_FDCWD && name.path[0] != '/')) {
        drop(link);
        return;
    }
    bool is_along = is_along_text(link, name.path);
    if ((is_along && is_target(link, name.path)) || is_in_unnamed_target(link, name.path)) {
        link->is_being_followed |= !link->was_listed && !follows_links;
        if (link->is_being_followed)
            remember_target(link, name.path, ends_with_text(link, name.path));
        is_along &= link->is_being_followed;
    } else {
        link->is_being_followed |= found_directory;
    }
    if (is_along)
        keep_as_last_read(link);
    else
        drop(link);
}

/* The owner is asked for after the text was read. If the link has gone by then, it is not known. */
static struct read_link *take_untrusted(const char *path, const char *text, size_t length)
{
    struct inode inode;
    bool is_there =
        inode_at(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, &inode) == 0 && S_ISLNK(inode.mode);
    if (is_there ? uid_is_trusted(inode.owner) || path_is_proc_device(inode.device)
                 : path_is_under(path, "/proc"))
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
    *(char *)mempcpy(link->text, text, length) = '\0';
    return link;
}

/* Only a resolver calls readlink on what is no link, or on a link in the middle of the last text.
 * PHP's asks for PATH_MAX bytes, and may then take the target from its cache with no look at all.
 */
void track_readlink(const char *path, const char *text, long length, size_t size)
{
    struct read_link *link = take_last_read();
    bool is_inner = false;
    if (link && is_along_text(link, path)) {
        bool at_target = is_target(link, path);
        if (length < 0 && !at_target) {
            link->is_being_followed = true;
            keep_as_last_read(link);
            return;
        }
        if (length < 0 || !link->was_listed || link->is_being_followed)
            remember_target_of_text(link, at_target);
        is_inner = !at_target;
    }
    drop(link);
    link = length > 0 && length < PATH_MAX ? take_untrusted(path, text, (size_t)length) : NULL;
    if (link && program_is_php()) {
        if (size == PATH_MAX)
            remember_target_of_text(link, false);
        drop(link);
    } else if (link) {
        link->is_being_followed = is_inner;
        keep_as_last_read(link);
    }
}
