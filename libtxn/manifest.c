#include "libtxn/manifest.h"

#include "libtxn/contents.h"
#include "libtxn/message.h"
#include "libtxn/xattrs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HEADER "hardshim-txn 1\n"
#define LONGEST_PATH (MAX_DEPTH * (NAME_MAX + 1))

_Static_assert(sizeof(struct record) == 64, "the format has no padding");

struct record record_of(const struct entry *entry)
{
    const struct statx *status = &entry->status;
    return (struct record){.inode = status->stx_ino,
                           .changed = entry->changed,
                           .modified = nanoseconds(status->stx_mtime),
                           .size = status->stx_size,
                           .sum = entry->depth ? 0 : xattrs_sum(entry->node),
                           .mode = status->stx_mode,
                           .uid = status->stx_uid,
                           .gid = status->stx_gid,
                           .path_length = (uint32_t)strlen(entry->path)};
}

static FILE *open_in(int directory, const char *name, int flags, const char *mode)
{
    int fd = openat(directory, name, flags | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        return NULL;
    FILE *file = fdopen(fd, mode);
    if (!file)
        close(fd);
    return file;
}

FILE *manifest_create(int directory, const char *name)
{
    FILE *file = open_in(directory, name, O_WRONLY | O_CREAT | O_EXCL, "w");
    if (file)
        fputs(HEADER, file);
    return file;
}

bool manifest_add(FILE *file, const struct record *record, const char *path)
{
    return fwrite(record, sizeof *record, 1, file) == 1 && fputs(path, file) >= 0;
}

bool manifest_finish(FILE *file, bool is_complete)
{
    int saved = errno;
    bool ok = is_complete && manifest_add(file, &(struct record){0}, "");
    ok &= fclose(file) == 0;
    if (!is_complete)
        errno = saved;
    return ok;
}

struct writing {
    struct visitor visitor;
    FILE *file;
    bool has_set_id;
};

static bool write_entry(struct visitor *visitor, const struct entry *entry)
{
    struct writing *writing = (struct writing *)visitor;
    struct record record = record_of(entry);
    if (entry->is_mount)
        return fail(EXDEV, "%s is a mount point or a subvolume",
                    QUOTED_IN(visitor->label, entry->path));
    if (S_ISREG(record.mode) && entry->node.fd >= 0)
        record.sum = contents_sum(entry->node.fd, (off_t)record.size);
    writing->has_set_id |= S_ISREG(record.mode) && (record.mode & (S_ISUID | S_ISGID));
    return manifest_add(writing->file, &record, entry->path) || fail_at(visitor, entry, "record");
}

bool manifest_write(int root, const char *label, int directory, const char *name, bool *has_set_id)
{
    struct writing writing = {.visitor = {.label = label,
                                          .opens_files = ctime_can_miss_writes(root),
                                          .waits_for_clock = true,
                                          .enter = write_entry},
                              .file = manifest_create(directory, name)};
    if (!writing.file)
        return fail(errno, "cannot record the new %s: %m", QUOTED(label));
    bool visited = tree_visit(root, &writing.visitor);
    *has_set_id = writing.has_set_id;
    if (!manifest_finish(writing.file, visited) && visited)
        return fail(errno, "cannot record the new %s: %m", QUOTED(label));
    return visited;
}

void manifest_advance(struct manifest *manifest)
{
    struct record *record = &manifest->record;
    manifest->damaged =
        manifest->damaged || fread(record, sizeof *record, 1, manifest->file) != 1 ||
        record->path_length > LONGEST_PATH ||
        fread(manifest->path, 1, record->path_length, manifest->file) != record->path_length;
    if (manifest->damaged)
        *record = (struct record){0};
    else
        manifest->path[record->path_length] = '\0';
}

void manifest_open(struct manifest *manifest, int directory, const char *name)
{
    char header[sizeof HEADER];
    *manifest = (struct manifest){.file = open_in(directory, name, O_RDONLY, "r"),
                                  .path = malloc(LONGEST_PATH + 1)};
    manifest->damaged = !manifest->file || !manifest->path ||
                        !fgets(header, sizeof header, manifest->file) ||
                        strcmp(header, HEADER) != 0;
    manifest_advance(manifest);
}

void manifest_close(struct manifest *manifest)
{
    int saved = errno;
    if (manifest->file)
        fclose(manifest->file);
    free(manifest->path);
    errno = saved;
}

struct comparison {
    struct visitor visitor;
    struct manifest manifest;
    compare_hook *compare;
    void *context;
};

/* Reports the records that come before `path`, or all that are left if that is NULL. */
static bool report_removed(struct comparison *comparison, const char *path)
{
    struct manifest *manifest = &comparison->manifest;
    while (manifest->record.mode && (!path || tree_order(manifest->path, path) < 0)) {
        if (!comparison->compare(comparison->context, manifest->path, &manifest->record, NULL))
            return false;
        manifest_advance(manifest);
    }
    return !manifest->damaged || fail(EIO, "the record of %s is damaged, or from a later version",
                                      QUOTED(comparison->visitor.label));
}

static bool compare_entry(struct visitor *visitor, const struct entry *entry)
{
    struct comparison *comparison = (struct comparison *)visitor;
    struct manifest *manifest = &comparison->manifest;
    if (!report_removed(comparison, entry->path))
        return false;
    if (!manifest->record.mode || strcmp(manifest->path, entry->path) != 0)
        return comparison->compare(comparison->context, entry->path, NULL, entry);
    bool ok = comparison->compare(comparison->context, entry->path, &manifest->record, entry);
    manifest_advance(manifest);
    return ok;
}

bool manifest_compare(int directory, const char *name, int root, struct visitor options,
                      compare_hook *compare, void *context)
{
    struct comparison comparison = {options, .compare = compare, .context = context};
    comparison.visitor.enter = compare_entry;
    manifest_open(&comparison.manifest, directory, name);
    bool ok = tree_visit(root, &comparison.visitor) && report_removed(&comparison, NULL);
    manifest_close(&comparison.manifest);
    return ok;
}

bool manifest_is_of(int directory, const char *name, int root)
{
    struct manifest manifest;
    struct stat status;
    manifest_open(&manifest, directory, name);
    manifest_close(&manifest);
    return !manifest.damaged && fstat(root, &status) == 0 && status.st_ino == manifest.record.inode;
}
