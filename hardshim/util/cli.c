/* Messages, memory and helper programs.
 *
 * Root runs the helpers, perhaps with a user's variables. So they are sought only in TOOL_PATH,
 * never through the caller's PATH, and inherit none of the caller's environment.
 */
#include "hardshim/util/cli.h"

#include "common/sys/text.h"
#include "hardshim/util/children.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TOOL_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

int failure_status = 2;

void (*on_message)(const char *text, bool is_fatal);

__attribute__((format(printf, 1, 0))) static void say_list(const char *message, va_list arguments,
                                                           bool is_fatal)
{
    int saved = errno;
    char *text;
    text = allocated(vasprintf(&text, message, arguments) < 0 ? NULL : text);
    fflush(stdout);
    fprintf(stderr, "hardshim: %s\n", text);
    if (on_message)
        on_message(text, is_fatal);
    free(text);
    errno = saved;
}

void say(const char *message, ...)
{
    va_list arguments;
    va_start(arguments, message);
    say_list(message, arguments, false);
    va_end(arguments);
}

void die(const char *message, ...)
{
    va_list arguments;
    va_start(arguments, message);
    say_list(message, arguments, true);
    va_end(arguments);
    exit(failure_status);
}

void die_of_usage(const char *message)
{
    if (message)
        die("%s; see '%s --help'", message, program_invocation_name);
    die("see '%s --help'", program_invocation_name);
}

void fill_closed_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
            die("cannot open /dev/null: %m");
}

int64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void *allocated(void *pointer)
{
    if (!pointer) { /* die() would need memory */
        fputs("hardshim: out of memory\n", stderr);
        exit(failure_status);
    }
    return pointer;
}

void *keep(void *pointer)
{
    static struct kept {
        struct kept *next;
        void *pointer;
    } *volatile list;
    struct kept *kept = allocated(malloc(sizeof *kept));
    *kept = (struct kept){list, allocated(pointer)};
    list = kept;
    return pointer;
}

/* The capacity is not stored: it doubles whenever `count` is 0 or a power of two. */
void *grown(void *items, size_t count, size_t item_size)
{
    if (count & (count - 1))
        return items;
    void *larger = keep(calloc(2 * count + 2, item_size));
    return count ? memcpy(larger, items, count * item_size) : larger;
}

char *format_list(const char *pattern, va_list arguments)
{
    int saved = errno;
    char *text;
    text = keep(vasprintf(&text, pattern, arguments) < 0 ? NULL : text);
    errno = saved;
    return text;
}

char *format(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    char *text = format_list(pattern, arguments);
    va_end(arguments);
    return text;
}

const char *joined_with(const char *list, const char *separator, const char *item)
{
    return *list ? format("%s%s%s", list, separator, item) : item;
}

const char *quoted(const char *text)
{
    size_t size = 4 * strlen(text) + sizeof "\"\"";
    struct text out = text_in(keep(malloc(size)), size);
    text_add_value(&out, text, size);
    return out.data;
}

/* The form $'...' can spell any byte without sending it to the terminal, but dash lacks it. */
const char *shell_word(const char *text)
{
    bool is_plain = *text, is_printable = true;
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        is_plain &= isalnum(*c) || strchr("/._-@:+,", *c);
        is_printable &= isprint(*c) != 0;
    }
    if (is_plain)
        return text;
    char *word = keep(calloc(strlen(text) + 1, 4)), *end = word;
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (is_printable && *c == '\'')
            end = stpcpy(end, "'\\''");
        else if (is_printable || (isprint(*c) && !strchr("'\\", *c)))
            *end++ = (char)*c;
        else
            end += sprintf(end, "\\%03o", *c);
    }
    return format("%s'%s'", is_printable ? "" : "$", word);
}

const char *find_command(const char *command, const char *directories)
{
    if (strchr(command, '/'))
        return access(command, F_OK) == 0 ? command : NULL;
    int error = ENOENT;
    char *rest = format("%s", directories);
    for (const char *directory; *command && (directory = strsep(&rest, ":"));) {
        struct stat status;
        const char *path = format("%s/%s", *directory ? directory : ".", command);
        if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
            continue;
        if (eaccess(path, X_OK) == 0)
            return path;
        error = EACCES;
    }
    errno = error;
    return NULL;
}

static char *read_back(int fd)
{
    off_t size = lseek(fd, 0, SEEK_END);
    char *text = keep(calloc((size_t)size + 1, 1));
    if (pread(fd, text, (size_t)size, 0) != size)
        die("cannot read a helper program's output: %m");
    return text;
}

pid_t start_tool(const char *const argv[], const char *variable, const int fds[3])
{
    const char *environment[] = {"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL=C", variable, NULL};
    const char *path = find_command(argv[0], TOOL_PATH);
    if (!path)
        return -1;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fds[fd] >= 0)
            posix_spawn_file_actions_adddup2(&actions, fds[fd], fd);
    if (fds[STDIN_FILENO] < 0)
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    pid_t pid;
    fflush(stdout);
    int error =
        posix_spawn(&pid, path, &actions, NULL, (char *const *)argv, (char *const *)environment);
    posix_spawn_file_actions_destroy(&actions);
    errno = error;
    return error ? -1 : pid;
}

int wait_for_tool(pid_t pid)
{
    int status;
    return pid > 0 && waitpid(pid, &status, 0) == pid ? exit_status(status) : -1;
}

int run_tool(const char *const argv[], const char *variable, char **output)
{
    int captured = output ? memfd_create("output", MFD_CLOEXEC) : -1;
    if (output && captured < 0)
        return -1;
    int status = wait_for_tool(start_tool(argv, variable, (const int[]){-1, captured, captured}));
    int error = errno;
    if (output) {
        *output = read_back(captured);
        close(captured);
    }
    errno = error;
    return status;
}
