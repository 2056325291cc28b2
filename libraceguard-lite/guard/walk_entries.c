/* Facts about who owns the entries on a path, for the rules `appeared` and `squatter`.
 *
 * Why it is safe: each is read from an inode that the walk holds, or from its ancestors by "..". An
 * attacker could remove a hard link just while the links are counted, so the count is believed only
 * if the name still leads to the file afterwards.
 */
#include "common/fs/fs.h"
#include "common/fs/walk.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/walker.h"
#include "libraceguard-lite/names/made.h"

#include <string.h>

/* What lies more than this many levels above a directory is looked at once, so that the work in a
 * deep tree does not grow with its depth. No program's fixed name is that far from its files. */
#define NEAR_LEVELS 16
#define DEEP_DIRECTORIES 64

static uint32_t deep_and_clear[DEEP_DIRECTORIES];
static unsigned deep_count;

static enum ownership ownership_of_entry(const struct walk *walk)
{
    if (walk->inode.trusted)
        return OWNER_TRUSTED;
    struct climb here;
    enum ownership ownership =
        climb_begin(&here, walk) ? ownership_of(&walk->inode, &here) : OWNER_UNTRUSTED;
    climb_end(&here);
    return ownership;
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

int entries_add_found(struct walker *walker)
{
    const struct walk *walk = walker->walk;
    const struct inode *entry = &walk->inode, *directory = &walk->directory;
    struct facts *facts = &walker->facts;
    bool regular = S_ISREG(entry->mode), exposed = directory_is_exposed(directory);
    facts->found[facts->found_count++] =
        (struct found_entry){.mode = entry->mode,
                             .directory_mode = directory->mode,
                             .ownership = ownership_of_entry(walk),
                             .has_second_link = regular && entry->links > 1,
                             .belongs_to_directorys_owner = entry->owner == directory->owner,
                             .is_exposed = exposed,
                             .is_in_procfs = walk->magic,
                             .was_seen = facts->misses->seen || looks_have_found(entry),
                             .changed = entry->changed};
    if (!regular || !exposed || entry->links > 1 || walk->magic)
        return 0;
    facts->appends_to_shared_file = !entry->trusted && appends_to_shared_file(walker->call);
    /* In a trusted sticky directory, nobody untrusted can remove a link to a trusted file. */
    bool is_fixed = entry->trusted && directory->trusted && (directory->mode & S_ISVTX);
    return walk->entry < 0 || is_fixed || has_no_other_link(walk) ? 0 : TRY_AGAIN;
}

static void note_squatter(struct walker *walker, const struct inode *entry)
{
    if (made_and_gave_away(entry))
        return;
    walker->facts.is_below_squatter = true;
    walker->facts.squatter = entry->owner;
}

void entries_check_for_squatter(struct walker *walker)
{
    const struct walk *walk = walker->walk;
    if (directory_is_shared(&walk->directory) && squatters_matter() &&
        ownership_of_entry(walk) == OWNER_UNTRUSTED)
        note_squatter(walker, &walk->inode);
}

static uint32_t key_of(const struct inode *directory)
{
    return (uint32_t)(inode_identity(directory) >> 32) ^ directory->owner;
}

static bool is_deep_and_clear(const struct inode *directory)
{
    uint32_t key = key_of(directory);
    for (unsigned i = 0; i < DEEP_DIRECTORIES && i < deep_count; i++)
        if (deep_and_clear[i] == key)
            return true;
    return false;
}

void entries_look_for_squatter_above(struct walker *walker)
{
    const struct walk *walk = walker->walk;
    if (walker->knows_ancestors || walker->facts.is_below_squatter || !squatters_matter())
        return;
    struct climb climb;
    struct inode below = walk->directory;
    int level = 0;
    for (bool begun = climb_begin(&climb, walk); begun && climb_up_or_past(&climb, walk);) {
        if (directory_is_shared(&climb.inode) && ownership_of(&below, &climb) == OWNER_UNTRUSTED)
            note_squatter(walker, &below);
        below = climb.inode;
        if (++level >= NEAR_LEVELS && is_deep_and_clear(&below))
            break;
    }
    climb_end(&climb);
    if (level >= NEAR_LEVELS && !walker->facts.is_below_squatter &&
        !is_deep_and_clear(&walk->directory))
        deep_and_clear[deep_count++ % DEEP_DIRECTORIES] = key_of(&walk->directory);
}

/* What a link in procfs leads to lies in no directory that we know. */
void entries_describe_directory(struct walker *walker)
{
    const struct walk *walk = walker->walk;
    struct facts *facts = &walker->facts;
    facts->directory_is_closed = !directory_is_exposed(&walk->directory);
    facts->directory_is_shared = directory_is_shared(&walk->directory);
    bool may_be_refused =
        (facts->acts & (ACT_WRITES | ACT_CREATES)) || rule_is_on(RULE_SQUATTER_READ);
    if (!facts->directory_is_closed && may_be_refused && !walk->magic)
        entries_look_for_squatter_above(walker);
}
