/* Every entry is compared, not only those that the transaction wrote: it may have read any. */
#include "libtxn/validate.h"

#include "libtxn/contents.h"
#include "libtxn/manifest.h"
#include "libtxn/message.h"

#include <inttypes.h>

struct validating {
    struct visitor visitor;
    struct validation about;
    struct manifest manifest;
    bool replaced; /* by another tree, in which every inode and ctime differs */
    uint64_t differences, unlisted;
};

static void report(struct validating *validating, const char *what, const char *path)
{
    if (!validating->differences++)
        tell("%s %s", SHOWN(validating->about.label), validating->about.heading);
    if (message_is_long())
        validating->unlisted++;
    else
        tell("  %s: %s", what, SHOWN(*path ? path : "."));
}

static void report_removed(struct validating *validating, const char *before)
{
    struct manifest *manifest = &validating->manifest;
    for (; manifest_order(manifest, before) < 0; manifest_advance(manifest))
        report(validating, "removed", manifest->path);
}

static bool has_changed(const struct validating *validating, const struct entry *entry)
{
    const struct record *then = &validating->manifest.record, now = record_of(entry);
    if (now.mode != then->mode || now.uid != then->uid || now.gid != then->gid)
        return true;
    if (entry->depth == 0 && validating->about.moved)
        return now.sum != then->sum;
    bool was_written = now.modified != then->modified || now.size != then->size;
    if (validating->replaced)
        return !S_ISDIR(now.mode) && was_written;
    return now.inode != then->inode || now.changed != then->changed || was_written;
}

/* How an entry differs from its record, the manifest's next; or NULL. */
static const char *difference(struct validating *validating, const struct entry *entry)
{
    const struct record *then = &validating->manifest.record;
    if (entry->depth == 0 && entry->status.stx_ino != then->inode) {
        validating->replaced = true;
        return "replaced, as by another transaction";
    }
    if (has_changed(validating, entry))
        return "changed";
    if (validating->replaced)
        return NULL;
    if (entry->has_writer)
        return "open for writing";
    if (!S_ISREG(entry->status.stx_mode) || !then->sum)
        return NULL;
    contents_drop_lease(entry->node.fd);
    if (contents_sum(entry->node.fd, (off_t)entry->status.stx_size) != then->sum)
        return "changed";
    return NULL;
}

static bool enter(struct visitor *visitor, const struct entry *entry)
{
    struct validating *validating = (struct validating *)visitor;
    report_removed(validating, entry->path);
    bool known = manifest_order(&validating->manifest, entry->path) == 0;
    const char *what = "added";
    if (entry->is_mount)
        what = "mounted on";
    else if (known)
        what = difference(validating, entry);
    if (what && !validating->manifest.damaged)
        report(validating, what, entry->path);
    if (known)
        manifest_advance(&validating->manifest);
    return true;
}

bool tree_is_unchanged(struct validation validation)
{
    struct validating validating = {.visitor = {.label = validation.label,
                                                .opens_files = true,
                                                .takes_leases = true,
                                                .enter = enter},
                                    .about = validation};
    manifest_open(&validating.manifest, validation.slot, validation.manifest);
    bool whole = !validating.manifest.damaged && tree_visit(validation.root, &validating.visitor);
    if (whole)
        report_removed(&validating, NULL);
    if (validating.unlisted)
        tell("  and %" PRIu64 " more", validating.unlisted);
    if (validating.manifest.damaged)
        tell("the record of %s is damaged, or from a later version", SHOWN(validation.label));
    manifest_close(&validating.manifest);
    return whole && !validating.manifest.damaged && !validating.differences;
}
