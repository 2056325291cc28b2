#include "hardshim/host/wrapped/record.h"

#include "hardshim/util/cli.h"
#include "hardshim/util/safe_path.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define STATE "/var/lib/hardshim"
#define RECORDS STATE "/wrapped"
#define HEADING "hardshim-wrap 1\n"
#define MAX_RECORD_SIZE (PATH_MAX + 128)

struct record {
    const char *directory;
    char *path; /* NULL if the record is unfinished, damaged or of another version */
    const char *checksum;
    bool unfinished;
};

/* FNV-1a. It finds damage; the directory's mode keeps forgers out. */
static const char *checksum(struct image image)
{
    uint64_t sum = 0xcbf29ce484222325;
    for (size_t i = 0; i < image.size; i++)
        sum = (sum ^ (unsigned char)image.bytes[i]) * 0x100000001b3;
    return format("%016" PRIx64, sum);
}

static struct record read_record(const char *directory)
{
    struct record record = {.directory = format("%s", directory)};
    int fd = open(format("%s/record", directory), O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        record.unfinished = errno == ENOENT;
        return record;
    }
    char *text = keep(calloc(MAX_RECORD_SIZE + 1, 1));
    ssize_t size = read(fd, text, MAX_RECORD_SIZE);
    close(fd);
    if (size <= (ssize_t)strlen(HEADING) || strncmp(text, HEADING, strlen(HEADING)) != 0 ||
        text[size - 1] != '\n')
        return record;
    text[size - 1] = '\0';
    text += strlen(HEADING);
    record.checksum = strsep(&text, "\n");
    record.path = text && *text == '/' ? text : NULL;
    return record;
}

/* The last has no directory. */
static struct record *read_records(void)
{
    glob_t found = {0};
    glob(RECORDS "/??????", GLOB_ONLYDIR, NULL, &found);
    struct record *records = keep(calloc(found.gl_pathc + 1, sizeof *records));
    for (size_t i = 0; i < found.gl_pathc; i++)
        records[i] = read_record(found.gl_pathv[i]);
    globfree(&found);
    return records;
}

static bool is_for(const struct record *record, const char *path)
{
    return record->path && strcmp(record->path, path) == 0;
}

char **wrap_recorded_programs(void)
{
    const struct record *records = read_records();
    size_t count = 0;
    while (records[count].directory)
        count++;
    char **paths = keep(calloc(count + 1, sizeof *paths));
    for (const struct record *record = records; record->directory; record++) {
        char **place = paths;
        while (*place && !is_for(record, *place))
            place++;
        *place = record->path;
    }
    return paths;
}

static void sync_directory(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || fsync(fd) != 0)
        die("cannot save %s: %m; check its file system", quoted(path));
    close(fd);
}

static void make_directory(const char *path)
{
    if (mkdir(path, 0700) == 0)
        sync_directory(format("%s/..", path));
    else if (errno != EEXIST)
        die("cannot create %s: %m; the original must be kept there", path);
}

void records_lock(bool create)
{
    if (geteuid() != 0)
        die("only root can wrap and unwrap programs; use sudo");
    if (create) {
        make_directory(STATE);
        make_directory(RECORDS);
    }
    int fd = open(RECORDS, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT && !create)
        return;
    if (fd < 0 || flock(fd, LOCK_EX) != 0)
        die("cannot lock " RECORDS ": %m");
    require_safe_path(RECORDS, 0);
    for (const struct record *record = read_records(); record->directory; record++)
        if (!record->path && !record->unfinished)
            say("ignoring %s, which is damaged or from a newer hardshim; upgrade, or delete it",
                quoted(record->directory));
}

/* Unless `size` is SIZE_MAX, a file of another size is not read. */
static bool read_part(const struct record *record, const char *name, size_t size, struct image *to)
{
    struct stat status;
    const char *path = format("%s/%s", record->directory, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool wanted = size == SIZE_MAX || (fstat(fd, &status) == 0 && (size_t)status.st_size == size);
    if (wanted)
        *to = image_read(fd, path);
    close(fd);
    return wanted;
}

/* Whether the record is of these bytes and has a sound original for them. */
static bool applies(const struct record *record, struct image wrapped, struct image *original)
{
    struct image recorded;
    return record->path && read_part(record, "wrapped", wrapped.size, &recorded) &&
           image_equals(recorded, wrapped) && read_part(record, "original", SIZE_MAX, original) &&
           strcmp(checksum(*original), record->checksum) == 0;
}

bool record_exists(const char *path, struct image wrapped)
{
    struct image original;
    for (const struct record *record = read_records(); record->directory; record++)
        if (is_for(record, path) && applies(record, wrapped, &original))
            return true;
    return false;
}

bool record_find_original(struct image wrapped, struct image *original)
{
    for (const struct record *record = read_records(); record->directory; record++)
        if (applies(record, wrapped, original))
            return true;
    return false;
}

static void write_part(const char *directory, const char *name, struct image contents)
{
    const char *path = format("%s/%s", directory, name);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || !image_write(contents, fd) || fsync(fd) != 0 || close(fd) != 0)
        die("cannot write %s: %m; the program is unchanged, so make room and try again", path);
}

void record_add(const char *path, struct image original, struct image wrapped)
{
    const char *directory = mkdtemp(format(RECORDS "/XXXXXX"));
    if (!directory)
        die("cannot write to " RECORDS ": %m; the original must be kept there");
    const char *text = format(HEADING "%s\n%s\n", checksum(original), path);
    write_part(directory, "original", original);
    write_part(directory, "wrapped", wrapped);
    write_part(directory, "draft", (struct image){.bytes = text, .size = strlen(text)});
    if (rename(format("%s/draft", directory), format("%s/record", directory)) != 0)
        die("cannot finish the record in %s: %m", directory);
    sync_directory(directory);
    sync_directory(RECORDS);
}

static void drop(const struct record *record)
{
    static const char *const parts[] = {"record", "draft", "wrapped", "original"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        unlink(format("%s/%s", record->directory, parts[i]));
    if (rmdir(record->directory) != 0)
        die("cannot remove %s: %m; delete it by hand", quoted(record->directory));
}

void records_drop(const char *path, const struct image *spared)
{
    struct image original;
    for (const struct record *record = read_records(); record->directory; record++) {
        if (spared && is_for(record, path) && applies(record, *spared, &original))
            spared = NULL;
        else if (record->unfinished || is_for(record, path))
            drop(record);
    }
}
