/* A file that was moved into a transaction may exist nowhere else. So a file is deleted only if
 *
 * 1. we made it as a copy, and nothing has touched it since; or
 * 2. the real directory has a file with the same contents.
 *
 * Files are looked up by inode, so renaming them within the tree keeps nothing extra. After an
 * error the rest of the tree stays, and after a crash the next run starts again.
 */
#include "libtxn/store.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* An inode that existed when the copy was finished, in the copy or in the original. */
struct known_file {
    uint64_t inode;
    bool is_copy;
    int64_t modified;
    off_t offset; /* of its record in BEFORE */
};

struct pruning {
    struct manifest before;
    struct vector known;
    int original;
    int64_t copied_at; /* 0 where no ctime shows that a file is untouched */
};

static int by_inode(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(uint64_t));
}

static void index_manifest(struct pruning *pruning)
{
    const struct record *record = &pruning->before.record;
    off_t offset = pruning->before.file ? ftello(pruning->before.file) : 0;
    while (manifest_read(&pruning->before) && record->mode) {
        vector_add(&pruning->known,
                   &(struct known_file){record->copy, true, record->modified, offset});
        vector_add(&pruning->known,
                   &(struct known_file){record->inode, false, record->modified, offset});
        offset += (off_t)sizeof *record + record->path_length;
    }
    vector_sort(&pruning->known);
}

static bool is_in_original(const struct pruning *pruning, const struct entry *entry,
                           const char *path)
{
    return compare_entry(entry, pruning->original, path, &(struct statx){0}) != OTHER_CONTENTS;
}

static bool is_redundant(struct pruning *pruning, const struct entry *entry)
{
    struct manifest *before = &pruning->before;
    const struct known_file *known =
        vector_find(&pruning->known, &(struct known_file){.inode = entry->status.stx_ino});
    if (known && known->is_copy && latest_ctime(entry->changed) < pruning->copied_at &&
        nanoseconds(entry->status.stx_mtime) == known->modified)
        return true;
    if (known && fseeko(before->file, known->offset, SEEK_SET) == 0 && manifest_read(before) &&
        is_in_original(pruning, entry, before->path))
        return true;
    return is_in_original(pruning, entry, entry->path);
}

bool prune_copy(const struct slot *slot, int trash)
{
    const struct store *store = slot->store;
    struct pruning pruning = {manifest_open(slot->fd, BEFORE),
                              {sizeof(struct known_file), .compare = by_inode},
                              .original = openat(store->parent, store->target, OPEN_DIRECTORY)};
    struct statx status;
    if (!store->ctime_can_miss_writes && stat_node((struct node){slot->fd, BEFORE, -1}, &status))
        pruning.copied_at = nanoseconds(status.stx_mtime);
    index_manifest(&pruning);
    struct traversal walk = {slot->fd, TREE, .flags = MAKE_WRITABLE | POSTORDER};
    uint64_t count = 0;
    for (const struct entry *entry; (entry = traversal_next(&walk));) {
        char name[24];
        struct node node = entry->node;
        if (S_ISDIR(entry->status.stx_mode) != entry->is_postorder ||
            !is_redundant(&pruning, entry))
            continue;
        snprintf(name, sizeof name, "%" PRIu64, count++);
        if (entry->is_postorder) /* This fails for a directory in which something is kept. */
            unlinkat(node.parent, node.name, AT_REMOVEDIR);
        else if (trash < 0 || renameat(node.parent, node.name, trash, name) != 0)
            unlinkat(node.parent, node.name, 0);
    }
    traversal_end(&walk);
    manifest_close(&pruning.before);
    free(pruning.known.items);
    close_fd(pruning.original);
    return unlinkat(slot->fd, TREE, AT_REMOVEDIR) != 0 && errno != ENOENT;
}
