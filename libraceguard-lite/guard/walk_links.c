/* Facts about the links on a path: which rules watch each, and which inode counts as its target.
 *
 * A rule "watches" a link that it may object to. The link is "fair" if its owner could do to its
 * target what the call does.
 *
 * Why it is safe:
 * 1. A watched link counts as unfair until its text is fully resolved. The file that the walk has
 *    then reached is its target.
 * 2. A fair target covers only what lies below it. If the path leaves it, as link/../etc does,
 *    or goes through procfs, the place where it arrives is the new target.
 * 3. Below an unfair target, a directory that would be a fair one takes its place. The link's owner
 *    could have linked straight to that directory.
 */
#include "common/fs/fs.h"
#include "common/fs/walk.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/walker.h"
#include "libraceguard-lite/names/made.h"

#include <string.h>
#include <unistd.h>

/* How many directories one walk tests under point 3. Only a contrived path has more. */
#define MAX_DIRECTORIES_TRIED 256

static void add_link(struct walker *walker, struct link link, struct progress progress)
{
    struct facts *facts = &walker->facts;
    link.owner_is_caller = uid_is_set_id_caller(link.owner);
    walker->checks_real_ids |= link.owner_is_caller;
    walker->progress[facts->link_count] = progress;
    facts->links[facts->link_count++] = link;
}

static void add_link_behind(struct walker *walker, struct link link, struct restriction restriction,
                            struct progress progress)
{
    const struct link_names *names = link_names_find(restriction.names);
    link.rules = restriction.rules;
    link.owner = restriction.owner;
    if (names) {
        link.id = names->id;
        link.name = names->link;
        link.target_name = names->target;
    }
    /* A mark does not record `foreign-read`, which watches every link that `foreign-link` does. */
    if (!link.target.mode && (link.rules & RULE_BIT(RULE_FOREIGN_LINK)))
        link.rules |= RULE_BIT(RULE_FOREIGN_READ);
    if (link.rules & RULE_BIT(RULE_SQUATTER)) {
        walker->facts.is_below_squatter = true;
        walker->facts.squatter = link.owner;
    }
    add_link(walker, link, progress);
}

/* If the descriptor is open for writing, its link passed the check for writing at the open. */
void links_add_handle(struct walker *walker, int handle, struct restriction restriction)
{
    struct link link = {.where = LINK_BEHIND_WORKING_DIRECTORY};
    struct inode file = {0};
    if (handle != AT_FDCWD)
        link.where = LINK_BEHIND_DESCRIPTOR;
    if (handle != AT_FDCWD && inode_of(handle, &file) == 0 && !S_ISDIR(file.mode)) {
        long flags = SYS(fcntl, handle, F_GETFL);
        link.target.mode = file.mode;
        link.target.is_open_for_writing = flags >= 0 && (flags & O_ACCMODE) != O_RDONLY;
    }
    add_link_behind(walker, link, restriction, (struct progress){.state = AT_OR_BELOW_TARGET});
}

void links_begin(struct walker *walker)
{
    const struct call *call = walker->call;
    const struct resolved_name *name = &call->resolved_name;
    if (call->dirfd_restriction.rules)
        links_add_handle(walker, call->name.dirfd, call->dirfd_restriction);
    if (name->restriction.rules)
        add_link_behind(walker, (struct link){.where = LINK_BEHIND_RESOLVED_NAME},
                        name->restriction, (struct progress){.remaining = strlen(name->rest)});
}

/* For /proc/self/fd/N and /proc/self/cwd, by whatever way they were reached. */
static void add_handle_in_procfs(struct walker *walker)
{
    const struct walk *walk = walker->walk;
    struct inode held;
    unsigned number = 0;
    for (const char *digit = walk->name; *digit; digit++)
        number = number * 10 + (unsigned)(*digit - '0');
    int handle = strcmp(walk->name, "cwd") == 0 ? AT_FDCWD : (int)number;
    if (!restrictions_exist() || inode_of(handle, &held) != 0 || !inode_same(&held, &walk->inode))
        return;
    struct restriction restriction = restriction_of(handle);
    if (restriction.rules)
        links_add_handle(walker, handle, restriction);
}

/* Directories that the walk has passed count as well as the present ancestors, because this one may
 * have been moved since. */
static bool is_below_world_writable(const struct walker *walker)
{
    struct climb climb;
    bool found = walker->below_world_writable;
    for (bool more = climb_begin(&climb, walker->walk); more && !found;
         more = climb_up_or_past(&climb, walker->walk))
        found = climb.inode.mode & S_IWOTH;
    return !climb_end(&climb) || found;
}

bool links_are_watched(const struct walker *walker)
{
    bool everywhere =
        settings()->raceguard_level == LEVEL_HARDENED || walker->facts.set_id || sys_geteuid() == 0;
    /* After one watched link all are watched, or a harmless link could lead to an unchecked one. */
    for (int i = 0; i < walker->facts.link_count; i++)
        everywhere |= walker->links[i].rules & RULE_BIT(RULE_FOREIGN_LINK);
    return (rule_is_on(RULE_FOREIGN_LINK) || rule_is_on(RULE_FOREIGN_READ)) &&
           (everywhere || is_below_world_writable(walker));
}

static unsigned rules_that_watch(struct walker *walker)
{
    const struct walk *walk = walker->walk;
    unsigned rules = 0;
    if (walker->call->misses && !walk->remaining)
        rules |= RULE_BIT(RULE_APPEARED);
    if (walk->inode.trusted)
        return rules;
    entries_look_for_squatter_above(walker);
    if (walker->facts.is_below_squatter)
        rules |= RULE_BIT(RULE_SQUATTER);
    if (rule_is_on(RULE_FOREIGN_READ))
        rules |= RULE_BIT(RULE_FOREIGN_READ);
    if (links_are_watched(walker))
        rules |= RULE_BIT(RULE_FOREIGN_LINK);
    /* compare_with_looks() takes this back if the name still leads where the program found. */
    if (walker->looks.any)
        rules |= RULE_BIT(RULE_SWAP);
    return rules;
}

/* Once the walk is past the links of one component, it is known where that name leads. */
static void compare_with_looks(struct walker *walker)
{
    const struct walk *walk = walker->walk;
    if (!walker->looks.any || walk->remaining > walker->original_remaining)
        return;
    if (!walker->looks.contradicted &&
        !looks_contradict_target(&walker->looks, walker->missing ? NULL : &walk->inode))
        for (int i = walker->first_link_here; i < walker->facts.link_count; i++)
            walker->links[i].rules &= ~RULE_BIT(RULE_SWAP);
    walker->looks.any = false;
}

static bool covers_subtree(const struct link *link)
{
    return link_is_fair_for_everything(link) || link->target.is_prepared;
}

/* Finds the program's earlier looks at this link's name. A link that is met inside another link's
 * text is not in the program's path, so it is looked up by its absolute name. */
static void recall_looks(struct walker *walker)
{
    const struct walk *walk = walker->walk;
    struct name name = walker->call->name;
    bool counts_as_swapped = false;
    if (walker->in_original_path) {
        size_t length = strlen(name.path) - walk->remaining;
        walker->looks = looks_find(name, length, &walk->inode);
        walker->first_link_here = walker->facts.link_count;
        counts_as_swapped = apache_has_checked(name.path, length);
    } else if (walker->looks.any && !walk->inode.trusted) {
        size_t names_length = walker->names.length;
        name = (struct name){AT_FDCWD, walker_name_entry(walker)};
        counts_as_swapped =
            name.path && looks_find(name, strlen(name.path), &walk->inode).contradicted;
        walker->names.length = names_length;
    }
    if (counts_as_swapped)
        walker->looks.any = walker->looks.contradicted = true;
}

int links_follow(struct walker *walker)
{
    struct walk *walk = walker->walk;
    if (rule_is_on(RULE_SWAP))
        recall_looks(walker);
    struct link link = {.rules = rules_that_watch(walker), .owner = walk->inode.owner};
    if (link.rules || made_any_link())
        link.name = walker_name_entry(walker);
    if (walk->inode.trusted && walk->inode.size && walk->remaining)
        trusted_links_note(walk->resolved);
    walker->met_swappable_link |= directory_is_exposed(&walk->directory);
    int error = walk_follow(walk);
    if (error)
        return error;

    if (walker->in_original_path)
        walker->looks.contradicted |= looks_contradict_text(&walker->looks, walk->text_id);
    link.id = walk->link_id;
    if (!walk->remaining && !walker->last_link_id)
        walker->last_link_id = link.id;
    if (made_link(link.id, walk->text_id))
        link.rules |= RULE_BIT(RULE_OWN_LINK);
    /* This link is judged separately, so those whose fair target it lies below are settled. */
    for (int i = 0; i < walker->facts.link_count; i++)
        if (walker->progress[i].state == AT_OR_BELOW_TARGET && covers_subtree(&walker->links[i]))
            walker->progress[i].state = SETTLED;
    if (link.rules && !(link.name && settings_allows(link.name)))
        add_link(walker, link, (struct progress){.remaining = walk->remaining});
    return 0;
}

static bool leaves_target(struct progress *progress, const struct walk *walk)
{
    if (strcmp(walk->name, "..") == 0)
        progress->depth--;
    else if (strcmp(walk->name, ".") != 0)
        progress->depth++;
    return progress->depth < 0 || walk->magic;
}

static void take_target(struct walker *walker, struct link *link, struct progress *progress)
{
    link_describe_target(walker, link, progress->through_procfs);
    link->target.is_prepared = progress->state == RESOLVING_TEXT && !walker->missing &&
                               made_link_to_own_directory(link->id, &walker->walk->inode);
    progress->state = AT_OR_BELOW_TARGET;
    progress->depth = 0;
}

/* `target_name` is kept, so that an event shows where the link really points. */
static void take_target_if_fair(struct walker *walker, struct link *link, struct progress *progress)
{
    if (++walker->directories_tried > MAX_DIRECTORIES_TRIED)
        return;
    struct link tried = *link;
    size_t names_length = walker->names.length;
    link_describe_target(walker, &tried, progress->through_procfs);
    walker->names.length = names_length;
    if (!link_is_fair_for_everything(&tried))
        return;
    link->target = tried.target;
    progress->depth = 0;
}

void links_arrive(struct walker *walker)
{
    const struct walk *walk = walker->walk;
    bool is_directory = !walker->missing && S_ISDIR(walk->inode.mode);
    bool is_inner_dot = walk->remaining && strcmp(walk->name, ".") == 0;
    compare_with_looks(walker);
    for (int i = 0; i < walker->facts.link_count; i++) {
        struct link *link = &walker->links[i];
        struct progress *progress = &walker->progress[i];
        progress->through_procfs |= walk->magic;
        if (!link->rules || progress->state == SETTLED)
            continue;
        if (progress->state == RESOLVING_TEXT) {
            if (progress->remaining >= walk->remaining)
                take_target(walker, link, progress);
        } else if (covers_subtree(link)) {
            if (leaves_target(progress, walk))
                take_target(walker, link, progress);
        } else if (is_directory && link->owner != UNKNOWN_UID && !is_inner_dot) {
            take_target_if_fair(walker, link, progress);
        }
    }
    if (walk->magic)
        add_handle_in_procfs(walker);
}

/* A walk that stops at the parent never sees a target in the last component, which only a resolved
 * name can have. That counts as missing, except for chown and chmod: there the link stays unfair.
 */
void links_arrive_in_parent(struct walker *walker)
{
    if (walker->call->acts & ACT_CHANGES_INODE)
        return;
    walker->missing = true;
    for (int i = 0; i < walker->facts.link_count; i++)
        if (walker->progress[i].state == RESOLVING_TEXT)
            take_target(walker, &walker->links[i], &walker->progress[i]);
}

void links_finish(struct walker *walker)
{
    const struct walk *walk = walker->walk;
    const struct facts *facts = &walker->facts;
    unsigned reading_rules = RULE_BIT(RULE_SWAP);
    if (rule_is_on(RULE_FOREIGN_READ))
        reading_rules |= RULE_BIT(RULE_FOREIGN_READ);
    for (struct link *link = facts->links; link < facts->links + facts->link_count; link++)
        if ((facts->acts & ACT_READS) && (link->rules & reading_rules) &&
            !link_is_fair_for_everything(link))
            link->owner_may_read =
                walk->inode.owner == link->owner || account_may(link->owner, R_OK, walk, false);
}
