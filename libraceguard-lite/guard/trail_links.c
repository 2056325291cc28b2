#include "libraceguard-lite/guard/trail_links.h"

#include "common/fs/climb.h"
#include "common/fs/hard_link.h"
#include "common/fs/trust.h"
#include "common/sys/scratch.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/rights.h"
#include "libraceguard-lite/guard/shortcut.h"
#include "libraceguard-lite/names/made.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define FOREIGN_RULES (RULE_BIT(RULE_FOREIGN_LINK) | RULE_BIT(RULE_FOREIGN_READ))

static void add_link(struct trail *trail, struct link link, struct progress progress)
{
    struct facts *facts = &trail->facts;
    link.owner_is_caller = uid_is_set_id_caller(link.owner);
    trail->asks_caller |= link.owner_is_caller;
    trail->progress[facts->link_count] = progress;
    facts->links[facts->link_count++] = link;
}

/* A file that was opened for writing came through a link that is fair for that. */
void trail_note_handle(struct trail *trail, int handle)
{
    struct limit limit = limit_of(handle);
    if (!limit.rules)
        return;
    struct link link = {
        .where = LINK_BEHIND_WORKING_DIRECTORY, .rules = limit.rules, .owner = limit.owner};
    struct inode inode = {.mode = S_IFDIR};
    if (handle != AT_FDCWD) {
        link.where = LINK_BEHIND_DESCRIPTOR;
        inode_of(handle, &inode);
        long flags = SYS(fcntl, handle, F_GETFL);
        link.target.is_open_for_writing = flags >= 0 && (flags & O_ACCMODE) != O_RDONLY;
    }
    if (S_ISDIR(inode.mode) && (limit.rules & RULE_BIT(RULE_FOREIGN_LINK)))
        link.rules |= RULE_BIT(RULE_FOREIGN_READ);
    if (limit.rules & RULE_BIT(RULE_SQUATTER)) {
        trail->facts.is_below_squatter = true;
        trail->facts.squatter = limit.owner;
    }
    const struct origin *origin = limit_origin(handle);
    if (origin) {
        link.mark = origin->mark;
        link.name = origin->link;
        link.target_name = origin->target;
    }
    add_link(trail, link, (struct progress){.state = LEFT_BEHIND});
}

/* For /proc/self/fd/N and /proc/self/cwd, by whatever way they were reached. */
static void note_handle_in_procfs(struct trail *trail)
{
    const struct walk *walk = trail->walk;
    struct inode held;
    unsigned number = 0;
    for (const char *digit = walk->name; *digit; digit++)
        number = number * 10 + (unsigned)(*digit - '0');
    int handle = strcmp(walk->name, "cwd") == 0 ? AT_FDCWD : (int)number;
    if (limits_exist() && inode_of(handle, &held) == 0 && inode_same(&held, &walk->inode))
        trail_note_handle(trail, handle);
}

/* The absolute name of the entry at hand, kept until the trail ends; or NULL. */
static char *name_entry(struct trail *trail)
{
    struct text *names = &trail->names;
    if (!names->data)
        names->data = scratch_take();
    if (!names->data || names->length == SCRATCH_SIZE)
        return NULL;
    char *name = names->data + names->length;
    if (!walk_absolute(trail->walk, name, SCRATCH_SIZE - names->length))
        return NULL;
    names->length += strlen(name) + 1;
    return name;
}

/* The way itself counts too, because a directory can be moved out before we climb from it. */
static bool is_below_world_writable(const struct trail *trail)
{
    struct climb climb;
    bool found = trail->below_world_writable;
    for (bool more = climb_begin(&climb, trail->walk); more && !found;
         more = climb_up_or_past(&climb, trail->walk))
        found = climb.inode.mode & S_IWOTH;
    return !climb_end(&climb) || found;
}

static unsigned rules_that_watch(const struct trail *trail)
{
    const struct walk *walk = trail->walk;
    unsigned rules = 0;
    if (trail->call->misses && !walk->remaining)
        rules |= RULE_BIT(RULE_APPEARED);
    if (walk->inode.trusted)
        return rules;
    if (trail->facts.is_below_squatter)
        rules |= RULE_BIT(RULE_SQUATTER);
    if (rule_is_on(RULE_FOREIGN_READ))
        rules |= RULE_BIT(RULE_FOREIGN_READ);
    bool everywhere =
        settings()->raceguard_level == LEVEL_HARDENED || trail->facts.set_id || sys_geteuid() == 0;
    /* A fair link that is watched must not lead the way to one that is not. */
    for (int i = 0; i < trail->facts.link_count; i++)
        everywhere |= trail->facts.links[i].rules & RULE_BIT(RULE_FOREIGN_LINK);
    if ((rule_is_on(RULE_FOREIGN_LINK) || rule_is_on(RULE_FOREIGN_READ)) &&
        (everywhere || is_below_world_writable(trail)))
        rules |= RULE_BIT(RULE_FOREIGN_LINK);
    return rules;
}

int trail_follow_link(struct trail *trail)
{
    struct walk *walk = trail->walk;
    struct link link = {.rules = rules_that_watch(trail), .owner = walk->inode.owner};
    if (link.rules || made_any_link())
        link.name = name_entry(trail);
    if (walk->inode.trusted && walk->inode.size && walk->remaining)
        shortcut_note(walk->trodden);
    int error = walk_follow(walk);
    if (error)
        return error;

    link.mark = walk->link_mark;
    if (!walk->remaining && !trail->named_link)
        trail->named_link = link.mark;
    if (made_link_with(link.mark, walk->text_mark))
        link.rules |= RULE_BIT(RULE_OWN_LINK);
    for (int i = 0; i < trail->facts.link_count; i++)
        if (trail->progress[i].state == AT_OR_BELOW_TARGET)
            trail->progress[i].state = LEFT_BEHIND;
    if (link.rules && !(link.name && settings_allows(link.name)))
        add_link(trail, link, (struct progress){.remaining = walk->remaining});
    return 0;
}

static bool is_own_output(const struct inode *inode)
{
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        struct inode output;
        uint32_t terminal_settings[16];
        if (inode_of(fd, &output) == 0 && inode_same(&output, inode))
            return S_ISFIFO(inode->mode) ||
                   (S_ISCHR(inode->mode) && SYS(ioctl, fd, TCGETS, terminal_settings) == 0);
    }
    return false;
}

/* For a dangling link, the line may name the file or its directory. */
static bool is_named(const char *link, char *target, bool missing)
{
    if (!link || !target)
        return false;
    if (settings_names_link(link, target))
        return true;
    char *slash = strrchr(target, '/');
    if (!missing || slash == target)
        return false;
    *slash = '\0';
    bool named = settings_names_link(link, target);
    *slash = '/';
    return named;
}

/* On overlayfs a file may show the device of its layer. */
static bool is_mounted_from_elsewhere(const struct walk *walk)
{
    struct statfs64 system = {0};
    if (walk->inode.device == walk->directory.device)
        return false;
    return sys_fstatfs(walk->entry, &system) != 0 || system.f_type != OVERLAYFS_SUPER_MAGIC;
}

/* The owner of a directory could as well rename such a file to the link's own name. */
static bool is_ours_in_fair_directory(struct trail *trail, uid_t owner)
{
    const struct walk *walk = trail->walk;
    const struct inode *file = &walk->inode, *directory = &walk->directory;
    if (!S_ISREG(file->mode) || (file->mode & (S_ISUID | S_ISGID)) || file->links != 1 ||
        file->owner != sys_geteuid() || is_mounted_from_elsewhere(walk))
        return false;
    bool fair = directory->owner == owner ||
                (!(directory->mode & S_ISVTX) && account_may(owner, W_OK | X_OK, walk, true));
    trail->link_count_in_doubt |= fair && walk->entry >= 0 && !has_only_link(walk);
    return fair && !trail->link_count_in_doubt;
}

/* Below a directory in another process's view, anything may have been mounted by the link's owner.
 */
static void describe_target(struct trail *trail, struct link *link, bool through_procfs)
{
    const struct walk *walk = trail->walk;
    const struct inode *inode = trail->missing ? &walk->directory : &walk->inode;
    struct target *target = &link->target;
    bool in_doubt = through_procfs && S_ISDIR(inode->mode);
    *target = (struct target){.mode = inode->mode,
                              .is_owners_own = !in_doubt && inode->owner == link->owner};
    if (target->is_owners_own && link->rules == RULE_BIT(RULE_FOREIGN_LINK))
        return;
    char *name = name_entry(trail);
    link->target_name = name;
    target->is_named = is_named(link->name, name, trail->missing);
    if (target->is_owners_own || target->is_named || in_doubt || !(link->rules & FOREIGN_RULES))
        return;
    target->is_as_if_created =
        !trail->missing && !through_procfs && is_ours_in_fair_directory(trail, link->owner);

    bool writes = trail->call->acts & ACT_WRITES;
    if (S_ISDIR(inode->mode))
        target->owner_may_write = account_may(link->owner, W_OK | X_OK, walk, trail->missing);
    else if (writes && S_ISREG(inode->mode))
        target->owner_may_write = account_may(link->owner, R_OK | W_OK, walk, false);
    else if (writes)
        target->is_sink =
            inode_is_null_device(inode) || (!trail->facts.set_id && is_own_output(inode));
}

/* A link is fair only at or below its target. Where the path goes on from there by ".." or through
 * procfs, what it comes to is the link's new target. */
static bool leaves_target(struct progress *progress, const struct walk *walk)
{
    if (strcmp(walk->name, "..") == 0)
        progress->depth--;
    else if (strcmp(walk->name, ".") != 0)
        progress->depth++;
    return progress->depth < 0 || walk->magic;
}

void trail_arrive(struct trail *trail)
{
    const struct walk *walk = trail->walk;
    for (int i = 0; i < trail->facts.link_count; i++) {
        struct link *link = &trail->facts.links[i];
        struct progress *progress = &trail->progress[i];
        bool at_target = progress->state == IN_ITS_TEXT && progress->remaining >= walk->remaining;
        if (progress->state == AT_OR_BELOW_TARGET && link_is_fair_for_everything(link))
            at_target = leaves_target(progress, walk);
        progress->through_procfs |= walk->magic;
        if (at_target) {
            describe_target(trail, link, progress->through_procfs);
            progress->state = AT_OR_BELOW_TARGET;
            progress->depth = 0;
        }
    }
    if (walk->magic)
        note_handle_in_procfs(trail);
}
