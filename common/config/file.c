/* A setting can turn a guard off, so a file or directory counts only if nobody but root can write
 * it. That is checked on the descriptor that is then read.
 *
 * A first pass looks for what spoils the whole file, and a second applies its lines. A file of up
 * to 8 KiB is read once for both, so it counts whole or not at all. A longer one is read twice. If
 * it ends early the second time, the line that was cut does not count, since its start might be a
 * valid setting that allows more.
 */
#include "common/config/config.h"
#include "common/fs/fs.h"
#include "common/sys/sys.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <string.h>

#define MAX_REPORTS 10
#define NAMES_SIZE 6144
#define OPEN_FLAGS (O_RDONLY | O_NONBLOCK | O_NOCTTY)
#define NO_MEMORY "there is no memory to read it"

struct reading {
    const char *program;
    void (*apply)(const struct config_value *, void *); /* may be NULL */
    void *context;
    void (*report)(const struct config_error *); /* may be NULL */
    bool has_errors;
};

static void complain(struct reading *reading, const struct config_error *error)
{
    reading->has_errors = true;
    if (reading->report)
        reading->report(error);
}

static const char *objection_to(int fd, mode_t type)
{
    struct inode inode;
    if (fd == -EACCES)
        return "this program may not read it, so its settings do not apply";
    if (fd < 0 || inode_of(fd, &inode) != 0)
        return "it cannot be opened";
    if ((inode.mode & S_IFMT) != type)
        return type == S_IFDIR ? "it is not a directory" : "it is not a regular file";
    if (!uid_may_be_root(inode.owner))
        return "root does not own it";
    return inode.mode & (S_IWGRP | S_IWOTH) ? "it is writable by its group or by others" : NULL;
}

/* Where /etc itself is closed to the process, nothing says that a file exists. */
static bool is_missing(const char *path)
{
    struct inode inode;
    int error = inode_at(AT_FDCWD, path, 0, &inode);
    return error == -ENOENT || error == -ENOTDIR ||
           (error == -EACCES && inode_at(AT_FDCWD, "/etc/.", 0, &inode) != 0);
}

/* Closes `fd`, and reports the file or directory as ignored if there is a cause. */
static void finish(struct reading *reading, const char *path, int fd, const char *cause)
{
    if (fd >= 0)
        sys_close(fd);
    if (cause)
        complain(reading,
                 &(struct config_error){.ignored = IGNORED_FILE, .cause = cause, .path = path});
}

/* A file, read in pieces. Static room for a whole one would add 64 KiB to every process. */
struct source {
    int fd;
    long position, size; /* the first pass finds the size */
    char *piece;         /* a scratch buffer, with the file's bytes from `start` to `end` */
    long start, end;
    bool has_failed, after_cr;
};

/* Returns -1 after the last. */
static int next_byte(struct source *source)
{
    if (source->position == source->size)
        return -1;
    while (source->position < source->start || source->position >= source->end) {
        long count = SYS(pread64, source->fd, source->piece, SCRATCH_SIZE, source->position);
        if (count == -EINTR)
            continue;
        source->has_failed = count < 0;
        if (count <= 0)
            return -1;
        source->start = source->position;
        source->end = source->position + count;
    }
    return (unsigned char)source->piece[source->position++ - source->start];
}

/* Returns the line's length, or -1 after the last. One too long for `line` stays over the limit. */
static long next_line(struct source *source, char line[SCRATCH_SIZE])
{
    _Static_assert(SCRATCH_SIZE - 1 > CONFIG_LINE_LIMIT, "a line that is too long must show");
    long length = 0;
    int byte = next_byte(source);
    if (byte == '\n' && source->after_cr)
        byte = next_byte(source);
    for (; byte >= 0 && byte != '\r' && byte != '\n'; byte = next_byte(source))
        if (length < SCRATCH_SIZE - 1)
            line[length++] = (char)byte;
    source->after_cr = byte == '\r';
    return byte < 0 && (!length || source->position < source->size) ? -1 : length;
}

/* The first pass. It leaves the file at its start. */
static const char *flaw_in(struct source *source)
{
    for (int byte; (byte = next_byte(source)) >= 0;)
        if (!byte || source->position > CONFIG_SIZE_LIMIT)
            return byte ? CONFIG_TOO_LARGE : CONFIG_HAS_NUL;
    source->size = source->position;
    source->position = 0;
    return source->has_failed ? "it cannot be read" : NULL;
}

static void read_lines(struct reading *reading, const char *path, struct source *source, char *text)
{
    bool applies = true, lacks_proc = false;
    unsigned errors = 0;
    for (long length, number = 1; (length = next_line(source, text)) >= 0; number++) {
        struct config_reader reader = config_reader_on(text, (size_t)length);
        struct config_line line;
        struct config_value value;
        if (!config_read_setting(&reader, &line, &value))
            continue;
        bool is_header = line.kind == CONFIG_SECTION || line.kind == CONFIG_BAD_SECTION;
        if (is_header) {
            enum section_match match =
                line.cause ? SECTION_OTHER : config_match_section(line.name, reading->program);
            applies = match == SECTION_OURS;
            if (match == SECTION_UNSAFE)
                line.cause = "an untrusted user could change which program this section names";
            else if (match == SECTION_UNKNOWN && !lacks_proc)
                line.cause = "without /proc no section can be matched to this program";
            lacks_proc |= match == SECTION_UNKNOWN;
        } else if (line.kind == CONFIG_PAIR && applies && reading->apply) {
            reading->apply(&value, reading->context);
        }
        if (!line.cause || errors > MAX_REPORTS)
            continue;
        if (++errors > MAX_REPORTS)
            line.cause = "this line is bad too, and later ones are not listed";
        complain(reading,
                 &(struct config_error){is_header ? IGNORED_SECTION : IGNORED_SETTING, line.cause,
                                        path, (unsigned)number, line.name, line.value});
    }
}

static void read_file(struct reading *reading, const char *path)
{
    if (is_missing(path))
        return;
    struct source source = {
        .fd = sys_open(AT_FDCWD, path, OPEN_FLAGS, 0), .size = LONG_MAX, .piece = scratch_take()};
    char *text = scratch_take();
    const char *cause = source.piece && text ? objection_to(source.fd, S_IFREG) : NO_MEMORY;
    if (!cause && !(cause = flaw_in(&source)))
        read_lines(reading, path, &source, text);
    if (!cause && source.position < source.size)
        cause = "it could not be read to its end, so its later lines do not apply";
    scratch_return(text);
    scratch_return(source.piece);
    finish(reading, path, source.fd, cause);
}

struct listing {
    char entries[1024] __attribute__((aligned(8)));
    char path[sizeof CONFIG_DIRECTORY "/" + NAME_MAX];
    char names[NAMES_SIZE]; /* each ended by NUL */
    char *end;
};

_Static_assert(sizeof(struct listing) <= SCRATCH_SIZE, "a listing lies in a scratch buffer");

static const char *list_names(int fd, struct listing *listing)
{
    long size;
    listing->end = listing->names;
    while ((size = SYS(getdents64, fd, listing->entries, sizeof listing->entries)) > 0) {
        for (const char *entry = listing->entries; entry < listing->entries + size;
             entry += ((const struct dirent64 *)entry)->d_reclen) {
            const char *name = entry + offsetof(struct dirent64, d_name);
            const char *suffix = strrchr(name, '.');
            if (name[0] == '.' || !suffix || strcmp(suffix, ".conf") != 0)
                continue;
            if (strlen(name) > NAME_MAX ||
                listing->end + strlen(name) >= listing->names + NAMES_SIZE)
                return "the names of its files take more than 6 KiB";
            listing->end = stpcpy(listing->end, name) + 1;
        }
    }
    return size ? "it cannot be read" : NULL;
}

/* The first name that sorts after `previous`, or NULL. */
static const char *name_after(const struct listing *listing, const char *previous)
{
    const char *first = NULL;
    for (const char *name = listing->names; name < listing->end; name += strlen(name) + 1)
        if (strcmp(name, previous) > 0 && (!first || strcmp(name, first) < 0))
            first = name;
    return first;
}

/* The directory is closed before its files are opened. */
static void read_directory(struct reading *reading)
{
    if (is_missing(CONFIG_DIRECTORY))
        return;
    int fd = sys_open(AT_FDCWD, CONFIG_DIRECTORY, OPEN_FLAGS, 0);
    struct listing *listing = scratch_take();
    const char *cause = listing ? objection_to(fd, S_IFDIR) : NO_MEMORY;
    if (!cause)
        cause = list_names(fd, listing);
    finish(reading, CONFIG_DIRECTORY, fd, cause);
    for (const char *name = ""; !cause && (name = name_after(listing, name));) {
        stpcpy(stpcpy(listing->path, CONFIG_DIRECTORY "/"), name);
        read_file(reading, listing->path);
    }
    scratch_return(listing);
}

bool config_files_read(const char *program, void (*apply)(const struct config_value *, void *),
                       void *context)
{
    struct reading reading = {.program = program, .apply = apply, .context = context};
    read_file(&reading, CONFIG_PATH);
    read_directory(&reading);
    return !reading.has_errors;
}

void config_files_each_error(void (*visit)(const struct config_error *))
{
    struct reading reading = {.report = visit};
    read_file(&reading, CONFIG_PATH);
    read_directory(&reading);
}
