/* Every entry is compared, not only those that the transaction wrote: it may have read any. */
#include "libtxn/validate.h"

#include "libtxn/contents.h"
#include "libtxn/manifest.h"
#include "libtxn/message.h"

#include <inttypes.h>

struct validating {
    struct validation about;
    bool is_other_tree; /* the root was replaced, so every inode and ctime differs */
    uint64_t differences, unlisted;
};

static bool has_changed(const struct validating *validating, const struct record *old,
                        const struct entry *entry)
{
    const struct record new = record_of(entry);
    if (new.mode != old->mode || new.uid != old->uid || new.gid != old->gid)
        return true;
    if (entry->depth == 0 && validating->about.moved)
        return new.sum != old->sum;
    bool was_written = new.modified != old->modified || new.size != old->size;
    if (validating->is_other_tree)
        return !S_ISDIR(new.mode) && was_written;
    return new.inode != old->inode || new.changed != old->changed || was_written;
}

/* How an entry differs from its record, or NULL. */
static const char *difference(struct validating *validating, const struct record *old,
                              const struct entry *entry)
{
    if (!entry)
        return "removed";
    if (entry->is_mount)
        return "mounted on";
    if (!old)
        return "added";
    if (entry->depth == 0 && entry->status.stx_ino != old->inode) {
        validating->is_other_tree = true;
        return "replaced, as by another transaction";
    }
    if (has_changed(validating, old, entry))
        return "changed";
    if (validating->is_other_tree)
        return NULL;
    if (entry->has_writer)
        return "open for writing";
    if (!S_ISREG(entry->status.stx_mode) || !old->sum)
        return NULL;
    contents_drop_lease(entry->node.fd);
    if (contents_sum(entry->node.fd, (off_t)entry->status.stx_size) != old->sum)
        return "changed";
    return NULL;
}

static bool report(void *context, const char *path, const struct record *old,
                   const struct entry *entry)
{
    struct validating *validating = context;
    const char *what = difference(validating, old, entry);
    if (!what)
        return true;
    if (!validating->differences++)
        tell("%s %s", QUOTED(validating->about.label), validating->about.heading);
    if (message_is_long())
        validating->unlisted++;
    else
        tell("  %s: %s", what, QUOTED(*path ? path : "."));
    return true;
}

bool tree_is_unchanged(struct validation validation)
{
    struct validating validating = {.about = validation};
    struct visitor options = {validation.label, .opens_files = true, .takes_leases = true};
    bool compared = manifest_compare(validation.slot, validation.manifest, validation.root, options,
                                     report, &validating);
    if (validating.unlisted)
        tell("  and %" PRIu64 " more", validating.unlisted);
    return compared && !validating.differences;
}
