#include "common/config_file.h"

#include "common/config_section.h"
#include "common/event.h"
#include "common/inode.h"
#include "common/library.h"
#include "common/scratch.h"
#include "common/sys.h"
#include "common/text.h"
#include "common/trust.h"

#include <errno.h>

#define MAX_REPORTS 10

struct pass {
    struct config_reader reader;
    struct config_line line;
    struct config_value value;
    bool skipping, program_unknown;
};

static const char *objection_to(const struct inode *file, uid_t root)
{
    if (!S_ISREG(file->mode))
        return "it is not a regular file";
    if (file->owner != 0 && file->owner != root)
        return "root does not own the file";
    if (file->mode & (S_IWGRP | S_IWOTH))
        return "the file is writable by its group or by others";
    return file->size > CONFIG_SIZE_LIMIT ? CONFIG_TOO_LARGE : NULL;
}

/* Confined programs get EACCES as a matter of course, so that is no error. */
static struct config_file open_file(void)
{
    struct config_file file = {.fd = -1};
    struct inode inode;
    int result = inode_at(AT_FDCWD, CONFIG_PATH, 0, &inode);
    if (result == 0) {
        /* Asked before the open, because the answer may need the only free descriptor. */
        uid_t root = uid_is_root(inode.owner) ? inode.owner : 0;
        file.fd = sys_open(AT_FDCWD, CONFIG_PATH, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
        result = file.fd < 0 ? file.fd : inode_of(file.fd, &inode);
        file.refusal = result == 0 ? objection_to(&inode, root) : NULL;
    }
    if (result != 0 && result != -ENOENT && result != -ENOTDIR && result != -EACCES)
        file.refusal = "the file cannot be opened";
    return file;
}

static void enter_section(struct pass *pass)
{
    enum section_match match = config_match_section(pass->line.name);
    pass->skipping = match != SECTION_OURS;
    if (match == SECTION_UNSAFE)
        pass->line.cause = "an untrusted user could change which program this section names";
    if (match == SECTION_UNKNOWN && !pass->program_unknown)
        pass->line.cause = "without /proc no section can be matched to this program";
    pass->program_unknown |= match == SECTION_UNKNOWN;
}

static bool advance(struct pass *pass)
{
    if (!config_read_setting(&pass->reader, &pass->line, &pass->value))
        return false;
    if (pass->line.kind == CONFIG_SECTION)
        enter_section(pass);
    pass->skipping |= pass->line.kind == CONFIG_BAD_SECTION;
    return true;
}

struct config_file config_file_read(void (*apply)(const struct config_value *, void *),
                                    void *context)
{
    struct config_file file = open_file();
    if (file.fd < 0 || file.refusal)
        return file;
    char *buffer = scratch_take();
    if (!buffer) {
        file.refusal = "there is no memory to read the file";
        return file;
    }
    struct pass pass = {.reader = config_reader_on(file.fd, buffer, SCRATCH_SIZE)};
    while (advance(&pass)) {
        file.has_errors |= pass.line.cause != NULL;
        if (pass.line.kind == CONFIG_BAD_FILE)
            file.refusal = pass.line.cause;
        else if (pass.line.kind == CONFIG_PAIR && !pass.skipping)
            apply(&pass.value, context);
    }
    scratch_return(buffer);
    return file;
}

/* Outside the rate limit, which bad lines must not use up before an attack. The caller of a set-id
 * program sees its stderr, and may have no right to read the file. */
static void report(const struct config_line *line, const char *action)
{
    char buffer[12];
    struct text number = text_in(buffer, sizeof buffer);
    text_add_number(&number, line->number, 10);
    bool quote = !process_is_set_id();
    event_log(&(struct event){.event = "bad-setting",
                              .action = action,
                              .path = CONFIG_PATH,
                              .reason = line->cause,
                              .extra = {{"line", line->number ? buffer : NULL},
                                        {"setting", quote ? line->name : NULL},
                                        {"value", quote ? line->value : NULL}},
                              .unlimited = true,
                              .no_backtrace = true});
}

static void report_lines(int fd, char *buffer)
{
    struct pass pass = {.reader = config_reader_on(fd, buffer, SCRATCH_SIZE)};
    for (int reports = 0; reports <= MAX_REPORTS && advance(&pass);) {
        if (!pass.line.cause)
            continue;
        if (++reports > MAX_REPORTS)
            pass.line.cause = "this line is bad too, and later ones are not listed";
        bool header = pass.line.kind == CONFIG_SECTION || pass.line.kind == CONFIG_BAD_SECTION;
        report(&pass.line, header ? "ignore-section" : "ignore");
    }
}

void config_file_finish(const struct config_file *file)
{
    if (file->refusal && library_is_first()) {
        report(&(struct config_line){.cause = file->refusal}, "ignore-file");
    } else if (file->has_errors && library_is_first()) {
        char *buffer = scratch_take();
        if (buffer)
            report_lines(file->fd, buffer);
        scratch_return(buffer);
    }
    if (file->fd >= 0)
        sys_close(file->fd);
}
