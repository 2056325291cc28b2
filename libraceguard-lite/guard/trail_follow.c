#include "libraceguard-lite/guard/trail_follow.h"

#include "common/fs/climb.h"
#include "common/fs/hard_link.h"
#include "common/fs/path.h"
#include "common/sys/scratch.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/rights.h"
#include "libraceguard-lite/guard/trail_caller.h"
#include "libraceguard-lite/guard/trail_links.h"
#include "libraceguard-lite/names/made.h"
#include "libraceguard-lite/names/refused.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define ARRIVED 1

static bool is_dot_or_dot_dot(const char *name)
{
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

/* A link never counts, since it may lead off the file system.
 * `directory` holds the entry. If it is NULL, that is the directory which the walk is in. */
static bool is_ours_by_mapping(const struct trail *trail, const struct inode *entry,
                               const struct climb *directory)
{
    if (!trail->may_make_files || S_ISLNK(entry->mode))
        return false;
    if (directory)
        return made_files_go_to(entry->owner,
                                (struct name){directory->anchor, directory->way.data});
    struct climb here;
    bool is_ours = climb_begin(&here, trail->walk) &&
                   made_files_go_to(entry->owner, (struct name){here.anchor, here.way.data});
    climb_end(&here);
    return is_ours;
}

static void note_squatter(struct trail *trail, const struct inode *entry, const struct climb *above)
{
    if (directory_is_shared(above ? &above->inode : &trail->walk->directory) &&
        !trail->walk->trusts(entry->owner) && !made_and_gave_away(entry) &&
        !is_ours_by_mapping(trail, entry, above)) {
        trail->facts.is_below_squatter = true;
        trail->facts.squatter = entry->owner;
    }
}

/* For a walk that starts, or comes out of procfs, in the middle of the tree. */
static void look_for_squatter_above(struct trail *trail)
{
    struct climb climb;
    struct inode below = trail->walk->directory;
    if (!rule_is_on(RULE_SQUATTER))
        return;
    for (bool begun = climb_begin(&climb, trail->walk);
         begun && climb_up_or_past(&climb, trail->walk);) {
        note_squatter(trail, &below, &climb);
        below = climb.inode;
    }
    climb_end(&climb);
}

/* umask() cannot read the mask without setting it. Returns 0 if it is not known. */
static mode_t current_umask(void)
{
    static const char field[] = "\nUmask:\t";
    char status[160];
    if (!path_proc_is_mounted() || !sys_read_text("/proc/self/status", status, sizeof status))
        return 0;
    const char *line = strstr(status, field);
    if (!line)
        return 0;
    mode_t mask = 0;
    for (const char *digit = line + strlen(field); *digit >= '0' && *digit <= '7'; digit++)
        mask = mask * 8 + (mode_t)(*digit - '0');
    return mask;
}

/* The mode that the open would give a new file tells whether the program means it to be private. */
static bool appends_to_shared_file(const struct call *call)
{
    bool appends = (call->flags & (O_APPEND | O_TRUNC)) == O_APPEND;
    return appends && (call->mode & ~current_umask() & (S_IRWXG | S_IRWXO));
}

static int note_sighting(struct trail *trail)
{
    const struct walk *walk = trail->walk;
    const struct inode *entry = &walk->inode;
    struct facts *facts = &trail->facts;
    bool regular = S_ISREG(entry->mode), exposed = directory_is_exposed(&walk->directory);
    bool trusted = entry->trusted || (exposed && is_ours_by_mapping(trail, entry, NULL));
    facts->sightings[facts->sighting_count++] =
        (struct sighting){.mode = entry->mode,
                          .directory_mode = walk->directory.mode,
                          .has_second_link = regular && entry->links > 1,
                          .is_trusted = trusted,
                          .belongs_to_directorys_owner = entry->owner == walk->directory.owner,
                          .is_exposed = exposed,
                          .is_in_procfs = walk->magic,
                          .changed = entry->changed};
    if (!regular || !exposed || entry->links > 1 || walk->magic)
        return 0;
    facts->appends_to_shared_file = !trusted && appends_to_shared_file(trail->call);
    if (walk->entry < 0 || has_only_link(walk))
        return 0;
    return -EAGAIN;
}

static int follow(struct trail *trail)
{
    struct facts *facts = &trail->facts;
    bool sighted = trail->call->misses && !trail->walk->remaining;
    int error = trail_follow_link(trail);
    if (sighted && !error)
        facts->sightings[facts->sighting_count - 1].mark = trail->walk->link_mark;
    if (strcmp(trail->walk->way, "/") == 0)
        trail->below_world_writable = false;
    return error;
}

static int enter(struct trail *trail)
{
    struct walk *walk = trail->walk;
    if (walk->magic || strcmp(walk->name, "..") == 0)
        trail->below_world_writable = false;
    int error = walk_enter(walk);
    if (!error && walk->magic)
        look_for_squatter_above(trail);
    return error;
}

/* Takes one component. A call that would fail anyway fails as it would, with no event. */
static int step(struct trail *trail)
{
    const struct call *call = trail->call;
    struct walk *walk = trail->walk;
    trail_ask_caller_to_search(trail);
    trail->below_world_writable |= walk->directory.mode & S_IWOTH;
    walk_next(walk);
    bool last = !walk->remaining, creates = last && (call->flags & O_CREAT);
    if (last && call->goal == GOAL_PARENT)
        return ARRIVED;

    walk->pins_last |= walk->swappable && !call->is_open;
    int error = walk_look(walk);
    if (creates && walk->slash && !is_dot_or_dot_dot(walk->name))
        return error == -EACCES ? error : -EISDIR;
    trail->missing = creates && error == -ENOENT && !walk->magic;
    if (trail->missing) {
        trail_arrive(trail);
        return ARRIVED;
    }
    if (!error && last && call->misses)
        error = note_sighting(trail);
    if (error)
        return error;

    if (walk->magic)
        trail_ask_caller_to_follow(trail);
    else if (rule_is_on(RULE_SQUATTER) && !is_dot_or_dot_dot(walk->name))
        note_squatter(trail, &walk->inode, NULL);
    if (walk_is_at_link(walk))
        return follow(trail);
    if ((walk->slash || (call->flags & O_DIRECTORY)) && !S_ISDIR(walk->inode.mode))
        return -ENOTDIR;
    trail_arrive(trail);
    /* Only an open can start again. For other calls, a file in doubt makes no link fair. */
    if (trail->link_count_in_doubt && call->is_open)
        return -EAGAIN;
    if (last)
        return ARRIVED;
    return enter(trail);
}

/* The entry is only looked at here: the call itself does not follow it. */
static int finish_in_parent(struct trail *trail)
{
    struct walk *walk = trail->walk;
    struct facts *facts = &trail->facts;
    struct name entry = {walk->anchor, walk->way};
    const struct refusal *refusal = facts->acts & ACT_REMOVES ? refused_at(entry) : NULL;
    if (refusal) {
        facts->removes_refused_link = true;
        facts->refusing_rule = refusal->rule;
        facts->refused_link = (struct link){
            .owner = refusal->owner, .name = refusal->link, .target_name = refusal->target};
    }
    if (!facts->link_count && !facts->is_below_squatter)
        return 0;
    int error = inode_at(entry.dirfd, entry.path, AT_SYMLINK_NOFOLLOW, &walk->inode);
    trail->missing = error;
    if (error && (error != -ENOENT || !(facts->acts & ACT_CREATES)))
        trail->fails_anyway = error;
    if (!error && facts->acts == ACT_CREATES)
        trail->fails_anyway = -EEXIST;
    return 0;
}

/* An O_PATH descriptor cannot be limited, so to get one of a file counts as altering it. */
static int finish_open(struct trail *trail)
{
    int flags = trail->call->flags;
    mode_t mode = trail->walk->inode.mode;
    unsigned *acts = &trail->facts.acts;
    if (trail->missing || (flags & O_TMPFILE) == O_TMPFILE) {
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

static int finish(struct trail *trail)
{
    struct facts *facts = &trail->facts;
    facts->acts = trail->call->acts;
    int error = 0;
    if (trail->call->goal == GOAL_PARENT)
        error = finish_in_parent(trail);
    else if (trail->call->is_open)
        error = finish_open(trail);
    trail_ask_caller_to_act(trail);
    if (error)
        facts->acts = 0;

    for (struct link *link = facts->links; link < facts->links + facts->link_count; link++)
        if ((facts->acts & ACT_READS) && (link->rules & RULE_BIT(RULE_FOREIGN_READ)))
            link->owner_may_read = trail->walk->inode.owner == link->owner ||
                                   account_may(link->owner, R_OK, trail->walk, false);
    return error;
}

int trail_follow(struct trail *trail)
{
    struct name name = trail->call->name;
    trail->asks_caller = trail->call->approved;
    int result = walk_begin(trail->walk);
    if (result == 0 && name.path[0] != '/') {
        trail_note_handle(trail, name.dirfd);
        look_for_squatter_above(trail);
    }
    while (result == 0)
        result = step(trail);
    if (result == ARRIVED)
        return finish(trail);
    return result;
}

void trail_end(struct trail *trail)
{
    scratch_return(trail->names.data);
}
