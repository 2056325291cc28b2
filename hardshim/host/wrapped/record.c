#include "hardshim/host/wrapped/record.h"

#include "hardshim/util/changes.h"
#include "hardshim/util/cli.h"
#include "libtxn/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define STATE "/var/lib/hardshim"
#define RECORDS STATE "/wrapped"
#define EACH_RECORD RECORDS "/??????"
#define HEADING "hardshim-wrap 1\n"
#define BEFORE_PATH HEADING "????????????????\n"

/* The checksum is FNV-1a. It finds damage; the directory's mode keeps forgers out. */
static char *text_for(const char *path, struct bytes original)
{
    uint64_t sum = fnv1a(0xcbf29ce484222325, original.data, original.size);
    return format(HEADING "%016" PRIx64 "\n%s\n", sum, path);
}

/* Reads one of a record's three files. The data is NULL if it is missing or not a regular file. */
static struct bytes read_part(const char *record, const char *name)
{
    const char *path = format("%s/%s", record, name);
    struct stat status;
    bool is_file = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    int fd = is_file ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return (struct bytes){0};
    struct bytes contents = read_all(fd, path);
    close(fd);
    return contents;
}

static bool is_unfinished(const char *record)
{
    return access(format("%s/record", record), F_OK) != 0 && errno == ENOENT;
}

/* The path that a record names, or "" if it is unfinished, damaged or of another version. */
static char *program_of(const char *record)
{
    char *text = read_part(record, "record").data;
    if (!text || fnmatch(BEFORE_PATH "/*\n", text, 0) != 0)
        return "";
    text[strlen(text) - 1] = '\0';
    return text + strlen(BEFORE_PATH);
}

char **wrap_recorded_programs(void)
{
    char **paths = no_names;
    for (char **record = files_matching(EACH_RECORD); *record; record++)
        if (*program_of(*record))
            paths = names_add(paths, program_of(*record));
    return paths;
}

void records_lock(bool create)
{
    if (geteuid() != 0)
        die("only root can wrap and unwrap programs; use sudo");
    if (create) {
        make_directory(STATE, 0700);
        make_directory(RECORDS, 0700);
    }
    int fd = open(RECORDS, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT && !create)
        return;
    if (fd < 0 || flock(fd, LOCK_EX) != 0)
        die("cannot lock " RECORDS ": %m");
    require_safe_path(RECORDS, 0);
    for (char **record = files_matching(EACH_RECORD); *record; record++)
        if (!*program_of(*record) && !is_unfinished(*record))
            say("ignoring %s, which is damaged or from a newer hardshim; upgrade, or delete it",
                quoted(*record));
}

/* The record's original, if its checksum is right and its wrapped copy equals `wrapped`. */
static struct bytes original_in(const char *record, struct bytes wrapped)
{
    struct stat status;
    if (stat(format("%s/wrapped", record), &status) != 0 || (size_t)status.st_size != wrapped.size)
        return (struct bytes){0};
    struct bytes recorded = read_part(record, "wrapped"), original = read_part(record, "original");
    const char *text = read_part(record, "record").data;
    bool applies = text && recorded.data && recorded.size == wrapped.size &&
                   memcmp(recorded.data, wrapped.data, wrapped.size) == 0 &&
                   strcmp(text, text_for(program_of(record), original)) == 0;
    return applies ? original : (struct bytes){0};
}

struct bytes record_original(const char *path, struct bytes wrapped)
{
    struct bytes original = {0};
    for (char **record = files_matching(EACH_RECORD); *record && !original.data; record++)
        if (!path || strcmp(program_of(*record), path) == 0)
            original = original_in(*record, wrapped);
    return original;
}

static void write_part(const char *record, const char *name, struct bytes contents)
{
    const char *path = format("%s/%s", record, name);
    draft_commit(draft_write(path, contents, -1, &(struct stat){.st_mode = 0600}), path);
}

void record_add(const char *path, struct bytes original, struct bytes wrapped)
{
    const char *record = mkdtemp(format(RECORDS "/XXXXXX"));
    if (!record)
        die("cannot write to " RECORDS ": %m; the original must be kept there");
    char *text = text_for(path, original);
    write_part(record, "original", original);
    write_part(record, "wrapped", wrapped);
    write_part(record, "record", (struct bytes){text, strlen(text)});
    flush_to_disk(RECORDS);
}

/* The file "record" goes first. After a kill, the rest then counts as unfinished, and is dropped by
 * a later run. */
static void drop(const char *record)
{
    if (dry_run)
        return;
    file_remove(format("%s/record", record));
    for (char **part = files_matching(format("%s/*", record)); *part; part++)
        unlink(*part);
    if (rmdir(record) != 0)
        die("cannot remove %s: %m; delete it by hand", quoted(record));
}

bool records_drop(const char *path, const struct bytes *spared)
{
    bool had_any = false;
    for (char **record = files_matching(EACH_RECORD); *record; record++) {
        bool is_for_path = strcmp(program_of(*record), path) == 0;
        had_any |= is_for_path;
        if (is_for_path && spared && original_in(*record, *spared).data)
            spared = NULL;
        else if (is_for_path || is_unfinished(*record))
            drop(*record);
    }
    return had_any;
}
