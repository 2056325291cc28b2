/* The second resolver: our own walk, one component at a time. It gathers facts and judges nothing.
 *
 * Why it is safe (common/fs/walk.c does the first two):
 * 1. Every entry that an untrusted account could replace is pinned before it is looked at, and the
 *    walk goes on from that descriptor.
 * 2. A link's owner and text are read from one inode.
 * 3. Nothing is created, truncated or opened for use here.
 * 4. The call is then made from the descriptors that the facts were read from.
 */
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/walker.h"

#include <stddef.h>
#include <string.h>

#define ARRIVED 1

_Static_assert(sizeof(struct walker) <= SCRATCH_SIZE, "a walker lies in a scratch buffer");

static bool trust_anyone(uid_t owner)
{
    (void)owner;
    return true;
}

/* A process that may not ask for its own uid cannot tell whom to distrust. */
struct walker *walker_begin(const struct call *call, struct facts facts, struct walk *walk)
{
    struct walker *walker = scratch_take();
    if (!walker)
        return NULL;
    bool blind = sandbox_forbids(SYS_geteuid);
    memset(walker, 0, offsetof(struct walker, links));
    walker->call = call;
    walker->walk = walk;
    *walk = (struct walk){.start = call->name.dirfd,
                          .path = call->name.path,
                          .trusts = blind ? trust_anyone : uid_is_trusted,
                          .follows_last = call->goal == GOAL_TARGET,
                          .stops_at_parent = call->goal == GOAL_PARENT,
                          .start_is_root = call->resolve_flags & RESOLVE_IN_ROOT,
                          .pins_last = call->resolve_flags,
                          .entry = -1,
                          .swappable = blind,
                          .pin_error = blind || call->cannot_pin ? -ENOSYS : 0};
    walker->facts = facts;
    walker->facts.walked = true;
    walker->facts.links = walker->links;
    walker->facts.found = walker->found;
    walker->facts.set_id = process_is_set_id();
    walker->facts.strict_mode = settings()->raceguard_strict;
    walker->checks_real_ids = call->approved;
    walker->original_remaining = SIZE_MAX;
    return walker;
}

void walker_end(struct walker *walker)
{
    walk_end(walker->walk);
    scratch_return(walker->names.data);
    scratch_return(walker);
}

static bool is_dot_or_dot_dot(const char *name)
{
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

static int follow(struct walker *walker)
{
    struct facts *facts = &walker->facts;
    bool was_missing = walker->call->misses && !walker->walk->remaining;
    int error = links_follow(walker);
    if (was_missing && !error)
        facts->found[facts->found_count - 1].link_id = walker->walk->link_id;
    if (strcmp(walker->walk->relative, "/") == 0) {
        walker->below_world_writable = false;
        walker->knows_ancestors = true;
    }
    return error;
}

static int enter(struct walker *walker)
{
    struct walk *walk = walker->walk;
    if (walk->magic || strcmp(walk->name, "..") == 0)
        walker->below_world_writable = false;
    if (walk->magic)
        walker->knows_ancestors = false;
    return walk_enter(walk);
}

/* PHP and Python take "junk/.." out of a path, even where junk cannot be entered. */
static int skip_or_arrive(struct walker *walker)
{
    struct walk *walk = walker->walk;
    char *at = walk->rest;
    for (int depth = 1; *(at += strspn(at, "/"));) {
        size_t length = strcspn(at, "/");
        if (length == 2 && at[0] == '.' && at[1] == '.' && --depth == 0) {
            walk->rest = at + 1;
            return 0;
        }
        depth += length > 2 || strspn(at, ".") < length;
        at += length;
    }
    walker->missing = true;
    walk->remaining = 0;
    links_arrive(walker);
    return ARRIVED;
}

/* The last entry of an open in a sticky directory is pinned too. Only its owner can remove it, but
 * anyone can then take the name. */
static int look(struct walker *walker)
{
    struct walk *walk = walker->walk;
    const struct call *call = walker->call;
    if (!walk->remaining && call->misses && directory_is_exposed(&walk->directory))
        walk->swappable = walk->pins_last = true;
    walk->pins_last |= walk->swappable && !call->is_open;
    return walk_look(walk);
}

/* Takes one component. A call that would fail anyway fails as it would, with no event. */
static int step(struct walker *walker)
{
    const struct call *call = walker->call;
    struct walk *walk = walker->walk;
    caller_must_search(walker);
    walker->below_world_writable |= walk->directory.mode & S_IWOTH;
    walk_next(walk);
    walker->in_original_path = walk->remaining < walker->original_remaining;
    if (walker->in_original_path)
        walker->original_remaining = walk->remaining;
    bool last = !walk->remaining, creates = last && (call->flags & O_CREAT);
    if (last && call->goal == GOAL_PARENT)
        return ARRIVED;

    int error = look(walker);
    bool blocked = error || (!last && !walk_is_at_link(walk) && !S_ISDIR(walk->inode.mode));
    if (blocked && walker->tolerates_errors)
        return skip_or_arrive(walker);
    if (creates && walk->slash && !is_dot_or_dot_dot(walk->name))
        return error == -EACCES ? error : -EISDIR;
    walker->missing = creates && error == -ENOENT && !walk->magic;
    if (walker->missing) {
        links_arrive(walker);
        return ARRIVED;
    }
    if (!error && last && call->misses)
        error = entries_add_found(walker);
    if (error)
        return error;

    if (walk->magic)
        caller_must_follow(walker);
    else if (!is_dot_or_dot_dot(walk->name))
        entries_check_for_squatter(walker);
    if (walk_is_at_link(walk))
        return follow(walker);
    if ((walk->slash || (call->flags & O_DIRECTORY)) && !S_ISDIR(walk->inode.mode))
        return -ENOTDIR;
    links_arrive(walker);
    /* Only an open can start again. For other calls, a file in doubt makes no link fair. */
    if (walker->link_count_in_doubt && call->is_open)
        return TRY_AGAIN;
    return last ? ARRIVED : enter(walker);
}

static void check_for_fallback(struct walker *walker)
{
    const struct walk *walk = walker->walk;
    const struct refusal *refusal = walker->facts.last_refusal;
    struct link_on_disk link;
    bool is_fallback = !walker->missing && inode_identity(&walk->inode) == refusal->destination;
    if (walker->call->goal == GOAL_PARENT)
        is_fallback = name_read_link((struct name){walk->base, walk->relative}, &link) &&
                      (link.id == refusal->named || link.id == refusal->offending);
    if (!is_fallback)
        return;
    const struct link_names *names = link_names_find(refusal->names);
    walker->refused_link = (struct link){.owner = refusal->owner,
                                         .name = names ? names->link : NULL,
                                         .target_name = names ? names->target : NULL};
    walker->facts.refused_link = &walker->refused_link;
}

/* The entry is only looked at here: the call itself does not follow it. */
static void finish_in_parent(struct walker *walker)
{
    struct walk *walk = walker->walk;
    struct facts *facts = &walker->facts;
    bool may_move_squatter = (facts->acts & ACT_RENAMES) && rule_is_on(RULE_SQUATTER_READ);
    if (!facts->link_count && !facts->is_below_squatter && !may_move_squatter)
        return;
    int error = inode_at(walk->base, walk->relative, AT_SYMLINK_NOFOLLOW, &walk->inode);
    if (!error && may_move_squatter)
        entries_check_for_squatter(walker);
    if (error && (error != -ENOENT || !(facts->acts & ACT_CREATES)))
        walker->fails_anyway = error;
    if (!error && facts->acts == ACT_CREATES)
        walker->fails_anyway = -EEXIST;
    links_arrive_in_parent(walker);
    walker->missing = error;
}

/* An O_PATH descriptor takes no restriction, so to get one of a file counts as altering it. */
static int finish_open(struct walker *walker)
{
    int flags = walker->call->flags;
    mode_t mode = walker->walk->inode.mode;
    unsigned *acts = &walker->facts.acts;
    if (walker->missing || (flags & O_TMPFILE) == O_TMPFILE) {
        *acts &= ~ACT_READS;
        return 0;
    }
    if ((flags & O_CREAT) && (flags & O_EXCL))
        return -EEXIST;
    if (S_ISDIR(mode) && (*acts & ACT_CHANGES))
        return -EISDIR;
    if (S_ISLNK(mode) && !(flags & O_PATH))
        return -ELOOP;
    if (S_ISDIR(mode))
        *acts = 0;
    else if (flags & O_PATH)
        *acts = ACT_ALTERS;
    *acts &= ~ACT_CREATES;
    return 0;
}

static int finish(struct walker *walker)
{
    const struct call *call = walker->call;
    walker->facts.acts = call->acts;
    int error = call->is_open ? finish_open(walker) : 0;
    entries_describe_directory(walker);
    if (walker->facts.last_refusal && !error)
        check_for_fallback(walker);
    if (call->goal == GOAL_PARENT)
        finish_in_parent(walker);
    caller_must_act(walker);
    if (error)
        walker->facts.acts = 0;
    links_finish(walker);
    return error;
}

int walker_run(struct walker *walker)
{
    const struct call *call = walker->call;
    walker->facts.acts = 0;
    walker->knows_ancestors = call->name.path[0] == '/';
    int result = walk_begin(walker->walk);
    if (result == 0)
        links_begin(walker);
    while (result == 0)
        result = step(walker);
    return result == ARRIVED ? finish(walker) : result;
}

/* A set-id program may finish a file that its caller could have created. */
struct restriction walker_restriction(const struct walker *walker)
{
    const struct facts *facts = &walker->facts;
    struct restriction joined = {0};
    for (const struct link *link = facts->links; link < facts->links + facts->link_count; link++) {
        unsigned rules = link_restricts(link);
        if (link->owner_is_caller && !facts->caller_lacks_call && (facts->acts & ACT_CREATES))
            rules = 0;
        if (!rules)
            continue;
        unsigned names = link_names_keep(link->id, link->name, link->target_name);
        joined = restriction_join(joined, (struct restriction){rules, link->owner, names});
    }
    return joined;
}

int walker_hand_over(struct walker *walker, struct resolved *resolved)
{
    struct walk *walk = walker->walk;
    const struct call *call = walker->call;
    int error = walk->pin_error;
    if (!error && call->goal == GOAL_PARENT)
        error = walk_pin_directory(walk);
    if (error)
        return error;
    if (call->goal == GOAL_PARENT) {
        resolved->directory = walk->entry;
        resolved->at = (struct name){walk->entry, name_last(call->name.path)};
    } else {
        resolved->entry = walk->entry;
        resolved->directory = walk->owns_base ? walk->base : -1;
        resolved->at = (struct name){walk->base, walk->relative};
        resolved->buffer = walk->resolved;
        walk->owns_base = false;
        walk->resolved = NULL;
    }
    walk->entry = -1;
    resolved->missing = walker->missing;
    resolved->must_use_judged_entry |= call->resolve_flags != 0;
    resolved->in_sticky_directory = walk->directory.mode & S_ISVTX;
    resolved->has_slash = walk->slash;
    resolved->is_in_procfs = walk->magic;
    resolved->through_procfs = walk->met_magic;
    return 0;
}
