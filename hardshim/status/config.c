#include "hardshim/status/config.h"

#include "common/config/directory.h"
#include "common/sys/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define NANOSECONDS 1000000000LL

struct reading {
    struct report *report; /* NULL if errors are of no interest */
    struct setting *first, **end;
};

/* The files that the guards refuse as a whole, each with the cause. */
static json_t *ignored_files;

/* When a file or its attributes last changed; 0 if it is missing. */
static int64_t change_time(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return 0;
    return status.st_ctim.tv_sec * NANOSECONDS + status.st_ctim.tv_nsec;
}

/* A time in the future comes of a clock that was set back, and no restart would get past it. */
bool has_changed_since(const char *path, int64_t then)
{
    int64_t changed = change_time(path);
    return changed > then && changed / NANOSECONDS <= time(NULL) + 1;
}

const char *edit_command(const char *path, unsigned line)
{
    return format("vi +%u %s", line ? line : 1, command_word(path));
}

void config_report_error(struct report *report, const char *path, unsigned line, const char *cause,
                         const char *command)
{
    if (!report)
        return;
    const char *message =
        format("%s%s: %s; run: %s", quoted(path), line ? format(":%u", line) : "", cause, command);
    if (!json_object_get(report->said, message))
        json_array_append_new(json_object_get(report->root, "config_errors"),
                              json_pack("{so so so}", "file", json_text(path), "line",
                                        line ? json_integer(line) : json_null(), "cause",
                                        json_text(cause)));
    report_problem(report, VERDICT_FAIL, message);
}

static void add_setting(struct reading *reading, struct setting setting)
{
    const char *text = format("%s", setting.value.text);
    if (setting.value.target)
        setting.value.target = text + (setting.value.target - setting.value.text);
    setting.value.text = text;
    *reading->end = memcpy(keep(malloc(sizeof setting)), &setting, sizeof setting);
    reading->end = &(*reading->end)->next;
    if (reading->report && setting.value.key == KEY_LOG && setting.value.number == LOG_TO_FILE)
        report_warning(reading->report, format("only root's processes can write %s; the events of "
                                               "others go to syslog",
                                               quoted(text)));
}

/* After a bad header, no line counts until the next good one. */
static void read_lines(struct reading *reading, const char *path, int fd)
{
    static char buffer[SCRATCH_SIZE];
    struct config_reader reader = config_reader_on(fd, buffer, sizeof buffer);
    struct config_line line;
    struct config_value value;
    const char *section = NULL;
    for (bool skipping = false; config_read_setting(&reader, &line, &value);) {
        if (line.kind == CONFIG_SECTION || line.kind == CONFIG_BAD_SECTION)
            skipping = line.kind == CONFIG_BAD_SECTION;
        if (line.cause)
            config_report_error(reading->report, path, line.number,
                                line.name ? format("%s: %s", quoted(line.name), line.cause)
                                          : line.cause,
                                edit_command(path, line.number));
        else if (line.kind == CONFIG_SECTION)
            section = format("%s", line.name);
        else if (!skipping)
            add_setting(reading, (struct setting){path, line.number, section,
                                                  format("%s", line.name), value, NULL});
    }
}

static bool read_file(struct reading *reading, const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return false;
    read_lines(reading, path, fd);
    close(fd);
    return true;
}

static void note_ignored_file(const struct config_error *error)
{
    if (error->ignored == IGNORED_FILE)
        json_object_set_new_nocheck(ignored_files, error->path, json_string(error->cause));
}

/* Returns whether the guards read this file or directory, whose right mode is `usual`. */
static bool check_access(struct report *report, const char *path, mode_t usual)
{
    struct stat status = {0};
    const char *cause = json_string_value(json_object_get(ignored_files, path));
    if (stat(path, &status) != 0 && !cause)
        return errno == EACCES;
    const char *command = edit_command(path, 0), *word = command_word(path);
    if ((status.st_mode & S_IFMT) != (usual & S_IFMT))
        command = format("mv %s %s.old", word, word);
    else if (status.st_uid != 0)
        command = format("chown root %s", word);
    else if (status.st_mode != usual)
        command = format("chmod %o %s", usual & ALLPERMS, word);
    if (cause)
        config_report_error(report, path, 0, format("ignored, as %s", cause), command);
    else if (~status.st_mode & usual & S_IRWXO)
        config_report_error(report, path, 0,
                            "other users cannot read it, so their programs ignore it", command);
    return !cause;
}

static void read_installed_file(const char *name, void *context)
{
    struct reading *reading = context;
    const char *path = format("%s", name);
    if (!check_access(reading->report, path, S_IFREG | 0644))
        return;
    if (reading->report)
        report_line(reading->report, format("config: %s", quoted(path)));
    if (!read_file(reading, path) && reading->report)
        report_problem(reading->report, VERDICT_UNKNOWN,
                       format("cannot read %s: %m; try as root", quoted(path)));
}

const struct setting *config_check_installed(struct report *report)
{
    struct reading reading = {.report = report, .end = &reading.first};
    if (!ignored_files) {
        ignored_files = allocated(json_object());
        config_files_each_error(note_ignored_file);
    }
    read_installed_file(CONFIG_PATH, &reading);
    if (check_access(report, CONFIG_DIRECTORY, S_IFDIR | 0755))
        config_directory_each(read_installed_file, &reading);
    if (report && !reading.first)
        report_line(report, "config: no settings, so the defaults apply");
    return reading.first;
}

const char *config_root_of(pid_t pid)
{
    const char *root = format("/proc/%d/root", pid);
    for (const char *const *path = (const char *[]){CONFIG_PATH, CONFIG_DIRECTORY, NULL}; *path;
         path++) {
        int64_t theirs = change_time(format("%s%s", root, *path));
        if (theirs && theirs != change_time(*path))
            return root;
    }
    return "";
}

/* The main file, the directory, and the files in it. */
static glob_t find_files(const char *root)
{
    glob_t found = {0};
    glob(format("%s{" CONFIG_PATH "," CONFIG_DIRECTORY "{,/*.conf}}", root), GLOB_BRACE, NULL,
         &found);
    return found;
}

/* The guards' reader knows no other root, so there every regular file is taken to count. */
static const struct setting *read_in_other_root(const char *root)
{
    struct reading reading = {.end = &reading.first};
    glob_t found = find_files(root);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat status;
        const char *path = format("%s", found.gl_pathv[i]);
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
            read_file(&reading, path);
    }
    globfree(&found);
    return reading.first;
}

const struct setting *config_settings(const char *root)
{
    static const struct setting *installed;
    static bool is_read;
    if (*root)
        return read_in_other_root(root);
    if (!is_read)
        installed = config_check_installed(NULL);
    is_read = true;
    return installed;
}

/* A file's time says more than the directory's, which comes before them in the list. */
const char *config_changed_since(const char *root, int64_t time)
{
    const char *changed = NULL;
    glob_t found = find_files(root);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (has_changed_since(found.gl_pathv[i], time))
            changed = format("%s", found.gl_pathv[i]);
    globfree(&found);
    return changed;
}

const struct setting *config_check_file(struct report *report, const char *path)
{
    struct reading reading = {.report = report, .end = &reading.first};
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        die("%s is not a regular file; save the settings in one", quoted(path));
    if (!read_file(&reading, path))
        die("cannot read %s: %m", quoted(path));
    return reading.first;
}
