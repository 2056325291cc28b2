#include "hardshim/race/site.h"

#include "hardshim/host/proc.h"
#include "hardshim/race/name.h"
#include "hardshim/race/source.h"
#include "hardshim/race/table.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/json.h"
#include "hardshim/util/path.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *const language_names[LANGUAGES] = {"c",    "shell", "python", "perl",
                                               "ruby", "node",  "java",   "other"};

static struct table launches;

struct frame {
    uint64_t offset;
    const char *object;
};

void site_note_launch(const struct file_call *call)
{
    if (call->script[0])
        table_set(&launches, pid_key(call->pid), interned(call->script));
}

/* Reads the line at `*rest`, and moves past it. */
static bool next_frame(const struct file_call *call, const char **rest, struct frame *frame)
{
    char *name, object[PATH_MAX];
    const char *end = strchr(*rest, '\n');
    if (!end)
        return false;
    frame->offset = strtoull(*rest, &name, 16);
    snprintf(object, sizeof object, "%.*s", (int)(end - name - 1), name + 1);
    frame->object = interned(object[0] ? object : call->executable);
    *rest = end + 1;
    return true;
}

json_t *site_frames(const struct file_call *call)
{
    json_t *frames = allocated(json_array());
    struct frame frame;
    for (const char *rest = call->frames; next_frame(call, &rest, &frame);) {
        struct source source = source_of(frame.object, frame.offset);
        const char *function = "";
        if (source.function)
            function = format("%s+0x%" PRIx64, source.function, source.offset);
        json_array_append_new(frames, json_text(format("%s(%s+0x%" PRIx64 ")", function,
                                                       frame.object, frame.offset)));
    }
    return frames;
}

/* An interpreter knows its script by a name from where it started, which is most often here. */
static const char *file_name(const char *file, pid_t pid)
{
    static const char *here;
    char name[PATH_MAX], there[PATH_MAX];
    if (!here)
        here = path_from(NULL, ".");
    snprintf(there, sizeof there, "/proc/%d/cwd/%s", pid, file);
    if (!realpath(file, name) && !realpath(there, name))
        return interned(file);
    bool is_below = here[1] && path_is_under(name, here) && name[strlen(here)];
    return interned(is_below ? name + strlen(here) + 1 : name);
}

/* A class knows only its package and the last part of its file's name. */
static const char *java_file_name(const char *file, pid_t pid)
{
    static const char *const roots[] = {"src/main/java", "src/test/java", "src"};
    char name[PATH_MAX];
    for (size_t i = 0; i < sizeof roots / sizeof *roots; i++) {
        snprintf(name, sizeof name, "%s/%s", roots[i], file);
        if (access(name, F_OK) == 0)
            return file_name(name, pid);
    }
    return file_name(file, pid);
}

static struct site in_script(const char *script, pid_t pid, bool is_exact)
{
    struct site site = {.is_exact = is_exact};
    char *file;
    size_t length = strcspn(script, ":");
    for (enum language i = 0; i < LANGUAGES; i++)
        if (strncmp(script, language_names[i], length) == 0)
            site.language = i;
    site.line = (int)strtol(script + length + (script[length] != '\0'), &file, 10);
    file += *file != '\0';
    site.file = site.language == LANGUAGE_JAVA ? java_file_name(file, pid) : file_name(file, pid);
    /* Without the line's text, a baseline needs the names to tell findings apart. */
    site.is_exact &= !has_fingerprint_2(site.language) || access(site.file, R_OK) == 0;
    return site;
}

static bool find_in_debug_information(const struct file_call *call, struct site *site)
{
    struct frame frame;
    for (const char *rest = call->frames; next_frame(call, &rest, &frame);) {
        const char *object = basename(frame.object);
        if (strncmp(object, "libc.", strlen("libc.")) == 0 || strstr(object, "libraceguard-lite"))
            continue;
        struct source source = source_of(frame.object, frame.offset);
        if (source.file) {
            *site = (struct site){LANGUAGE_C, file_name(source.file, call->pid), source.line, true};
            return true;
        }
    }
    return false;
}

bool is_shell(const char *executable)
{
    return fnmatch("?(a|da|ba|k|mk|z)sh", basename(executable), FNM_EXTMATCH) == 0;
}

/* LANGUAGE_C for any other program. */
static enum language language_of_interpreter(const char *executable)
{
    static const char *const globs[LANGUAGES] = {
        [LANGUAGE_RUBY] = "ruby*([0-9.])",
        [LANGUAGE_NODE] = "node?(js)",
        [LANGUAGE_JAVA] = "java",
        [LANGUAGE_OTHER] = "@(php|lua|luajit|tclsh|?([gm])awk|guile-|deno|bun)*([0-9.])",
    };
    for (enum language i = 0; i < LANGUAGES; i++)
        if (globs[i] && fnmatch(globs[i], basename(executable), FNM_EXTMATCH) == 0)
            return i;
    return LANGUAGE_C;
}

bool is_interpreter(const char *executable)
{
    return language_of_interpreter(executable) != LANGUAGE_C;
}

/* For an interpreter that does not tell its line: its first argument that is a file. */
static const char *script_of_interpreter(pid_t pid)
{
    struct stat status;
    for (const char *word = arguments_of(pid); *(word += strlen(word) + 1);) {
        const char *file = file_name(word, pid);
        if (stat(file, &status) == 0 && S_ISREG(status.st_mode))
            return file;
    }
    return NULL;
}

/* For a shell that does not tell its line. */
static const char *script_of_shell(pid_t pid)
{
    const char *argument = arguments_of(pid);
    while (*(argument += strlen(argument) + 1) == '-')
        if (strchr(argument, 'c'))
            return NULL;
    return *argument ? file_name(argument, pid) : NULL;
}

/* A program without debug information is blamed on the nearest script above it. */
struct site site_of(const struct file_call *call)
{
    struct site site = {LANGUAGE_C};
    if (call->script[0])
        return in_script(call->script, call->pid, true);
    if (is_interpreter(call->executable))
        return (struct site){language_of_interpreter(call->executable),
                             script_of_interpreter(call->pid), 0, false};
    if (!is_shell(call->executable) && find_in_debug_information(call, &site))
        return site;
    for (pid_t pid = call->pid; pid > 0 && pid != getpid(); pid = parent_of(pid)) {
        const char *launch = table_get(&launches, pid_key(pid));
        if (is_shell(proc_link(pid, "exe")) && !(launch && pid != call->pid && launch[0] == 's')) {
            site = (struct site){LANGUAGE_SHELL, script_of_shell(pid), 0, false};
            if (site.file)
                break;
        }
        if (launch)
            return in_script(launch, pid, pid == call->pid && site.language == LANGUAGE_C);
    }
    return site;
}

static bool is_open_to_all(const char *file)
{
    char name[PATH_MAX];
    struct stat status;
    bool is_open = realpath(file, name) && stat(name, &status) == 0 && (status.st_mode & S_IROTH);
    while (is_open && cut_last_component(name))
        is_open = stat(name, &status) == 0 && (status.st_mode & S_IXOTH);
    return is_open;
}

const char *site_text(const struct site *site, const struct file_call *call)
{
    struct stat status;
    char *line = NULL;
    size_t size = 0;
    ssize_t length = -1;
    if (!site->line || stat(site->file, &status) != 0 || !S_ISREG(status.st_mode) ||
        (call->uid != geteuid() && !is_open_to_all(site->file)))
        return NULL;
    FILE *file = fopen(site->file, "re");
    for (int i = 0; file && i < site->line && (length = getline(&line, &size, file)) >= 0;)
        i++;
    if (file)
        fclose(file);
    bool is_text = length > 0 && strlen(line) == (size_t)length;
    while (length > 0 && isspace((unsigned char)line[length - 1]))
        line[--length] = '\0';
    const char *text = is_text && length ? interned(line + strspn(line, " \t")) : NULL;
    free(line);
    return text;
}
