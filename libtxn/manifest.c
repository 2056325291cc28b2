/* Writes and reads manifests, and pairs one with a tree. tree.h gives the format. */
#include "libtxn/message.h"
#include "libtxn/xattrs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define HEADER "hardshim-txn 1\n"
#define LONGEST_PATH (MAX_DEPTH * (NAME_MAX + 1))
#define SUMMED_AT_ONCE 8192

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

/* Zero bytes add nothing to the sum, as reading a hole through a mapping can turn it into data. */
uint64_t data_sum(int fd, off_t size)
{
    uint64_t sum = 0;
    off_t at = 0, end;
    while ((end = next_data(fd, size, &at)) > 0) {
        for (; at < end; at += MIN(end - at, SUMMED_AT_ONCE)) {
            uint64_t words[SUMMED_AT_ONCE / sizeof sum] = {0};
            ssize_t count = pread(fd, words, MIN(end - at, SUMMED_AT_ONCE), at);
            if (count < 0)
                return 0;
            for (size_t i = 0; i * sizeof sum < (size_t)count; i++) {
                uint64_t place = (uint64_t)at + i * sizeof sum;
                uint64_t mixed = words[i] * (place * UINT64_C(0x9e3779b97f4a7c15) + 1);
                sum += (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
            }
        }
    }
    return end < 0 ? 0 : MAX(sum, 1);
}

FILE *manifest_create(int directory, const char *name)
{
    FILE *file =
        file_from(openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), "w");
    if (file)
        fputs(HEADER, file);
    return file;
}

void manifest_add(FILE *file, const struct record *record, const char *path)
{
    fwrite(record, sizeof *record, 1, file);
    fputs(path, file);
}

bool manifest_finish(FILE *file)
{
    manifest_add(file, &(struct record){0}, "");
    bool is_written = !ferror(file);
    errno = EIO; /* The cause of an earlier failed write is no longer known. */
    return fclose(file) == 0 && is_written;
}

struct manifest manifest_open(int directory, const char *name)
{
    char header[sizeof HEADER];
    FILE *file = file_from(openat(directory, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC), "r");
    bool is_known = file && fgets(header, sizeof header, file) && strcmp(header, HEADER) == 0;
    return (struct manifest){file, .path = is_known ? malloc(LONGEST_PATH + 1) : NULL};
}

bool manifest_read(struct manifest *manifest)
{
    struct record *record = &manifest->record;
    if (!manifest->path || fread(record, sizeof *record, 1, manifest->file) != 1 ||
        record->path_length > LONGEST_PATH)
        return false;
    manifest->path[record->path_length] = '\0';
    return fread(manifest->path, 1, record->path_length, manifest->file) == record->path_length;
}

void manifest_close(struct manifest *manifest)
{
    if (manifest->file)
        fclose(manifest->file);
    free(manifest->path);
}

/* The end of a path comes first and '/' next, so that a directory's entries follow it at once. */
static int rank_of(char letter)
{
    return letter == '/' ? 1 : 2 * (unsigned char)letter;
}

static int traversal_order(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return rank_of(*a) - rank_of(*b);
}

/* A merge of two sorted lists: each moves on only if its last path has been given. */
bool diff_next(struct diff *diff)
{
    const struct manifest *manifest = &diff->manifest;
    if (diff->record || !diff->path)
        diff->is_damaged = !manifest_read(&diff->manifest);
    if (diff->entry || !diff->path)
        traversal_next(&diff->walk);
    const struct entry *entry = diff->walk.current;
    if (diff->is_damaged || diff->walk.error || (!entry && !manifest->record.mode))
        return false;
    int order = entry ? 1 : -1;
    if (entry && manifest->record.mode)
        order = traversal_order(manifest->path, entry->path);
    diff->record = order <= 0 ? &manifest->record : NULL;
    diff->entry = order >= 0 ? entry : NULL;
    diff->path = diff->entry ? entry->path : manifest->path;
    return true;
}

bool diff_end(struct diff *diff)
{
    manifest_close(&diff->manifest);
    return traversal_end(&diff->walk) &&
           (!diff->is_damaged || fail(EIO, "the record of %s is damaged, or from a later version",
                                      QUOTED(diff->walk.label)));
}
