/* A setting can turn a guard off, so a file or directory counts only if nobody but root can write
 * it. That is checked on the descriptor that is then read. A file counts whole or not at all.
 */
#include "common/config/file.h"

#include "common/config/section.h"
#include "common/fs/inode.h"
#include "common/fs/trust.h"
#include "common/sys/scratch.h"
#include "common/sys/sys.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

#define MAX_REPORTS 10
#define NAMES_SIZE 6144

/* The directory's *.conf names, each ended by NUL, and the file that is being read. */
LARGE char config_names[NAMES_SIZE];
LARGE char config_text[CONFIG_BUFFER_SIZE] __attribute__((aligned(8)));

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

static const char *read_text(int fd, size_t *length)
{
    for (;;) {
        long count = SYS(read, fd, config_text + *length, CONFIG_BUFFER_SIZE - 1 - *length);
        if (count > 0)
            *length += (size_t)count;
        else if (count != -EINTR)
            return count ? "it cannot be read" : NULL;
    }
}

static const char *read_names(int fd, size_t *length)
{
    long size;
    while ((size = SYS(getdents64, fd, config_text, sizeof config_text)) > 0) {
        for (const char *entry = config_text; entry < config_text + size;
             entry += ((const struct dirent64 *)entry)->d_reclen) {
            const char *name = entry + offsetof(struct dirent64, d_name);
            const char *suffix = strrchr(name, '.');
            if (name[0] == '.' || !suffix || strcmp(suffix, ".conf") != 0)
                continue;
            if (strlen(name) > NAME_MAX || *length + strlen(name) >= NAMES_SIZE)
                return "the names of its files take more than 6 KiB";
            *length = (size_t)(stpcpy(config_names + *length, name) + 1 - config_names);
        }
    }
    return size ? "it cannot be read" : NULL;
}

/* Where /etc itself is closed to the process, nothing says that a file exists. */
static bool is_missing(const char *path)
{
    struct inode inode;
    int error = inode_at(AT_FDCWD, path, 0, &inode);
    return error == -ENOENT || error == -ENOTDIR ||
           (error == -EACCES && inode_at(AT_FDCWD, "/etc/.", 0, &inode) != 0);
}

/* Fills config_text from a file, or config_names from a directory. Returns the length, which is 0
 * for what is missing or does not count. The descriptor is closed before anything is logged. */
static size_t load(struct reading *reading, const char *path, mode_t type)
{
    if (is_missing(path))
        return 0;
    size_t length = 0;
    int fd = sys_open(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    const char *cause = objection_to(fd, type);
    if (!cause)
        cause = type == S_IFDIR ? read_names(fd, &length) : read_text(fd, &length);
    if (fd >= 0)
        sys_close(fd);
    if (cause)
        complain(reading, &(struct config_error){IGNORED_FILE, cause, .path = path});
    return cause ? 0 : length;
}

static struct config_error error_of(const char *path, const struct config_line *line)
{
    struct config_error error = {IGNORED_SETTING, line->cause, path,
                                 line->number,    line->name,  line->value};
    if (line->kind == CONFIG_SECTION || line->kind == CONFIG_BAD_SECTION)
        error.ignored = IGNORED_SECTION;
    else if (line->kind == CONFIG_BAD_FILE)
        error.ignored = IGNORED_FILE;
    return error;
}

static void read_file(struct reading *reading, const char *path)
{
    size_t length = load(reading, path, S_IFREG);
    if (!length)
        return;
    struct config_reader reader = config_reader_on(config_text, length);
    struct config_line line;
    struct config_value value;
    bool applies = true, lacks_proc = false;
    for (int errors = 0; config_read_setting(&reader, &line, &value);) {
        if (line.kind == CONFIG_SECTION) {
            enum section_match match = config_match_section(line.name, reading->program);
            applies = match == SECTION_OURS;
            if (match == SECTION_UNSAFE)
                line.cause = "an untrusted user could change which program this section names";
            else if (match == SECTION_UNKNOWN && !lacks_proc)
                line.cause = "without /proc no section can be matched to this program";
            lacks_proc |= match == SECTION_UNKNOWN;
        } else if (line.kind == CONFIG_BAD_SECTION) {
            applies = false;
        } else if (line.kind == CONFIG_PAIR && applies && reading->apply) {
            reading->apply(&value, reading->context);
        }
        if (!line.cause || errors > MAX_REPORTS)
            continue;
        if (++errors > MAX_REPORTS)
            line.cause = "this line is bad too, and later ones are not listed";
        struct config_error error = error_of(path, &line);
        complain(reading, &error);
    }
}

/* The first of config_names that sorts after `previous`, or NULL. */
static const char *name_after(const char *previous, size_t length)
{
    const char *first = NULL;
    for (const char *name = config_names; name < config_names + length; name += strlen(name) + 1)
        if (strcmp(name, previous) > 0 && (!first || strcmp(name, first) < 0))
            first = name;
    return first;
}

static bool read_all(struct reading *reading)
{
    char path[sizeof CONFIG_DIRECTORY "/" + NAME_MAX];
    read_file(reading, CONFIG_PATH);
    size_t length = load(reading, CONFIG_DIRECTORY, S_IFDIR);
    for (const char *name = ""; (name = name_after(name, length));) {
        stpcpy(stpcpy(path, CONFIG_DIRECTORY "/"), name);
        read_file(reading, path);
    }
    return !reading->has_errors;
}

bool config_files_read(const char *program, void (*apply)(const struct config_value *, void *),
                       void *context)
{
    return read_all(&(struct reading){.program = program, .apply = apply, .context = context});
}

void config_files_each_error(void (*visit)(const struct config_error *))
{
    read_all(&(struct reading){.report = visit});
}
