#include "common/config/file.h"

#include "common/config/directory.h"
#include "common/config/section.h"
#include "common/fs/inode.h"
#include "common/fs/trust.h"
#include "common/sys/scratch.h"
#include "common/sys/sys.h"

#include <errno.h>

#define MAX_REPORTS 10

struct config_file {
    int fd;
    char *buffer; /* NULL unless the file can be read */
    const char *refusal;
};

struct pass {
    const char *program;
    struct config_reader reader;
    struct config_line line;
    struct config_value value;
    bool skipping, program_unknown;
};

static const char *objection_to(const struct inode *file)
{
    if (!S_ISREG(file->mode))
        return "it is not a regular file";
    if (!uid_may_be_root(file->owner))
        return "root does not own the file";
    if (file->mode & (S_IWGRP | S_IWOTH))
        return "the file is writable by its group or by others";
    return file->size > CONFIG_SIZE_LIMIT ? CONFIG_TOO_LARGE : NULL;
}

/* A NUL byte or a failed read spoils the lines before it too. */
static const char *flaw_in(struct config_file file)
{
    struct config_reader reader = config_reader_on(file.fd, file.buffer, SCRATCH_SIZE);
    for (struct config_line line; config_read(&reader, &line);)
        if (line.kind == CONFIG_BAD_FILE)
            return line.cause;
    return NULL;
}

static struct config_file open_file(const char *path)
{
    struct config_file file = {.fd = -1};
    struct inode inode;
    int result = config_stat(path, &inode);
    if (result == 0) {
        file.fd = sys_open(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
        result = file.fd < 0 ? file.fd : inode_of(file.fd, &inode);
        file.refusal = result == 0 ? objection_to(&inode) : NULL;
    }
    if (result == -EACCES)
        file.refusal = "this program may not read the file, so its settings do not apply";
    else if (result != 0 && result != -ENOENT)
        file.refusal = "the file cannot be opened";
    if (file.fd < 0 || file.refusal)
        return file;
    file.buffer = scratch_take();
    file.refusal = file.buffer ? flaw_in(file) : "there is no memory to read the file";
    return file;
}

static void close_file(struct config_file file)
{
    scratch_return(file.buffer);
    if (file.fd >= 0)
        sys_close(file.fd);
}

static struct pass pass_over(struct config_file file)
{
    if (!file.buffer)
        return (struct pass){0};
    return (struct pass){.reader = config_reader_on(file.fd, file.buffer, SCRATCH_SIZE)};
}

static void enter_section(struct pass *pass)
{
    enum section_match match = config_match_section(pass->line.name, pass->program);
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

struct loading {
    const char *program;
    void (*apply)(const struct config_value *, void *);
    void *context;
    bool has_errors;
};

static void load_file(const char *path, void *argument)
{
    struct loading *loading = argument;
    struct config_file file = open_file(path);
    struct pass pass = pass_over(file);
    pass.program = loading->program;
    loading->has_errors |= file.refusal != NULL;
    while (file.buffer && !file.refusal && advance(&pass)) {
        loading->has_errors |= pass.line.cause != NULL;
        if (pass.line.kind == CONFIG_PAIR && !pass.skipping)
            loading->apply(&pass.value, loading->context);
    }
    close_file(file);
}

bool config_files_read(const char *program, void (*apply)(const struct config_value *, void *),
                       void *context)
{
    struct loading loading = {program, apply, context, false};
    load_file(CONFIG_PATH, &loading);
    const char *refusal = config_directory_each(load_file, &loading);
    return !refusal && !loading.has_errors;
}

typedef void error_visitor(const struct config_error *);

static void each_bad_line(const char *path, struct config_file file, error_visitor *visit)
{
    struct pass pass = pass_over(file);
    const struct config_line *line = &pass.line;
    for (int reports = 0; reports <= MAX_REPORTS && advance(&pass);) {
        struct config_error error = {IGNORED_SETTING, line->cause, path,
                                     line->number,    line->name,  line->value};
        if (!error.cause)
            continue;
        if (++reports > MAX_REPORTS)
            error.cause = "this line is bad too, and later ones are not listed";
        if (line->kind == CONFIG_SECTION || line->kind == CONFIG_BAD_SECTION)
            error.ignored = IGNORED_SECTION;
        visit(&error);
    }
}

static void each_error_in(const char *path, void *argument)
{
    error_visitor *visit = *(error_visitor **)argument;
    struct config_file file = open_file(path);
    if (file.buffer && !file.refusal)
        each_bad_line(path, file, visit);
    close_file(file);
    if (file.refusal)
        visit(&(struct config_error){.ignored = IGNORED_FILE, .cause = file.refusal, .path = path});
}

void config_files_each_error(error_visitor *visit)
{
    each_error_in(CONFIG_PATH, &visit);
    const char *refusal = config_directory_each(each_error_in, &visit);
    if (refusal)
        visit(&(struct config_error){
            .ignored = IGNORED_FILE, .cause = refusal, .path = CONFIG_DIRECTORY});
}
