/* What every subcommand shares: messages, memory and helper programs. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/types.h>

/* Each takes the arguments from the subcommand's name on, and returns the exit status. */
int run_main(int argc, char **argv);
int status_main(int argc, char **argv);
int scan_main(int argc, char **argv);
int events_main(int argc, char **argv);
int wrap_main(int argc, char **argv);
int unwrap_main(int argc, char **argv);
int enable_main(int argc, char **argv);
int disable_main(int argc, char **argv);
int race_main(int argc, char **argv);
int jail_main(int argc, char **argv);
int txn_main(int argc, char **argv);

/* The status that die() exits with. It is 2 unless a subcommand sets another. */
extern int failure_status;

/* Both write "hardshim: ..." to stderr and take %m. Say the cause, then the next step. */
__attribute__((format(printf, 1, 2))) void say(const char *message, ...);
__attribute__((format(printf, 1, 2), noreturn)) void die(const char *message, ...);

/* If it is set, this also gets the text of each say() and die(). */
extern void (*on_message)(const char *text, bool is_fatal);

/* Dies with a pointer to the subcommand's --help. `message` is NULL after getopt has spoken. */
__attribute__((noreturn)) void die_of_usage(const char *message);

/* Opens /dev/null as each of stdin, stdout and stderr that is closed. Otherwise a descriptor of
 * ours would get that number, and be handed to a command. */
void fill_closed_standard_descriptors(void);

/* On the monotonic clock. */
int64_t now_ms(void);

/* Returns `pointer`, or dies if it is NULL. */
__attribute__((returns_nonnull)) void *allocated(void *pointer);

/* The command is short-lived: these strings, like all that keep() is given, last until it exits. */
__attribute__((returns_nonnull)) void *keep(void *pointer);
__attribute__((format(printf, 1, 2), returns_nonnull)) char *format(const char *pattern, ...);
__attribute__((format(printf, 1, 0), returns_nonnull)) char *format_list(const char *pattern,
                                                                         va_list arguments);

/* Returns a list of `count` items, which starts as NULL, with room for one more and a zeroed item
 * after that. The list may have moved, and lasts until exit. */
__attribute__((returns_nonnull)) void *grown(void *items, size_t count, size_t item_size);

/* `list` with one more item, and `separator` before that unless it is the first. */
const char *joined_with(const char *list, const char *separator, const char *item);

/* A user's text as it may stand in a message: in quotes and escaped, unless it is a plain word. */
__attribute__((returns_nonnull)) const char *quoted(const char *text);

/* The same for a command that may be pasted into a shell, which would expand quoted()'s text. */
__attribute__((returns_nonnull)) const char *shell_word(const char *text);

/* Finds a command as execvp would, in a list like PATH. Returns NULL, with errno, if it cannot. */
const char *find_command(const char *command, const char *directories);

/* Runs a program from the system's directories, with no input, in a clean environment plus
 * `variable` if that is not NULL. If `output` is not NULL, it gets what the program wrote to stdout
 * and stderr. Returns the exit status, 128 plus a signal's number, or -1 with errno if the program
 * could not start. */
int run_tool(const char *const argv[], const char *variable, char **output);

/* The two halves of run_tool(). `fds` become the program's stdin, stdout and stderr; -1 stands for
 * /dev/null as stdin, and otherwise for our own. Both return -1, with errno, if they fail. */
pid_t start_tool(const char *const argv[], const char *variable, const int fds[3]);
int wait_for_tool(pid_t pid);
