#include "hardshim/host/proc.h"
#include "hardshim/race/findings.h"
#include "hardshim/util/path.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* An interpreter knows its script by a name from where it started, which is most often here. */
static const char *file_name(const char *file, pid_t pid)
{
    const char *here = path_from(NULL, ".");
    const struct name *name = real_name(file);
    if (!name)
        name = real_name(format("/proc/%d/cwd/%s", pid, file));
    if (!name)
        return interned(file);
    bool is_below = here[1] && path_is_under(name->text, here) && name->text[strlen(here)];
    return is_below ? name->text + strlen(here) + 1 : name->text;
}

/* A class knows only its package and the last part of its file's name. */
static const char *java_file(const char *file)
{
    static const char *const roots[] = {"src/main/java", "src/test/java", "src"};
    for (size_t i = 0; i < sizeof roots / sizeof *roots; i++) {
        const char *path = format("%s/%s", roots[i], file);
        if (access(path, F_OK) == 0)
            return path;
    }
    return file;
}

/* Without the line's text, a baseline needs the names to tell findings apart. */
static struct site located(struct site site, pid_t pid, bool is_exact)
{
    site.file = file_name(site.language == LANGUAGE_JAVA ? java_file(site.file) : site.file, pid);
    site.is_exact = is_exact && (!has_fingerprint_2(site.language) || access(site.file, R_OK) == 0);
    return site;
}

enum language language_of_program(const char *executable)
{
    static const char *const globs[LANGUAGES] = {
        [LANGUAGE_SHELL] = "?(a|da|ba|k|mk|z)sh",
        [LANGUAGE_RUBY] = "ruby*([0-9.])",
        [LANGUAGE_NODE] = "node?(js)",
        [LANGUAGE_JAVA] = "java",
        [LANGUAGE_OTHER] = "@(php|lua|luajit|tclsh|?([gm])awk|guile-|deno|bun)*([0-9.])",
    };
    for (enum language i = 0; i < LANGUAGES; i++)
        if (globs[i] && matches(globs[i], basename(executable)))
            return i;
    return LANGUAGE_C;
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
    struct site site = {.language = language_of_program(call->executable)};
    if (call->script.line)
        return located(call->script, call->pid, true);
    if (site.language > LANGUAGE_SHELL)
        return (struct site){site.language, script_of_interpreter(call->pid), 0, false};
    if (site.language == LANGUAGE_C && source_site(call, &site))
        return located(site, call->pid, true);
    site.language = LANGUAGE_C;
    for (pid_t pid = call->pid; pid > 0 && pid != getpid(); pid = parent_of(pid)) {
        struct site launch = process_of(pid)->launch;
        bool told_its_line = launch.language == LANGUAGE_SHELL && pid != call->pid;
        if (language_of_program(proc_link(pid, "exe")) == LANGUAGE_SHELL && !told_its_line) {
            site = (struct site){LANGUAGE_SHELL, script_of_shell(pid), 0, false};
            if (site.file)
                break;
        }
        if (launch.line)
            return located(launch, pid, pid == call->pid && site.language == LANGUAGE_C);
    }
    return site;
}

static bool is_open_to_all(const char *file)
{
    struct stat status;
    const struct name *name = real_name(file);
    bool is_open = name && stat(name->text, &status) == 0 && (status.st_mode & S_IROTH);
    while (is_open && (name = name->parent))
        is_open = stat(name->text, &status) == 0 && (status.st_mode & S_IXOTH);
    return is_open;
}

/* The command named the file. So if that ran with another uid than ours, the file must be public.
 */
const char *source_line(const struct finding *finding)
{
    const struct site *site = &finding->site;
    struct stat status;
    char *line = NULL;
    size_t size = 0;
    ssize_t length = -1;
    if (!site->line || stat(site->file, &status) != 0 || !S_ISREG(status.st_mode) ||
        (finding->call->uid != geteuid() && !is_open_to_all(site->file)))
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
