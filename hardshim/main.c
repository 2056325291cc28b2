#include "hardshim/util/cli.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    int (*main)(int argc, char **argv);
    const char *summary;
} subcommands[] = {
    {"run", run_main, "run a command under the guards"},

    {"status", status_main, "tell whether a process, unit or program is guarded"},
    {"scan", scan_main, "list the links through which root's changes would be refused"},
    {"events", events_main, "sum up what the guards logged, and suggest exceptions"},

    {"wrap", wrap_main, "make a program, even a setuid one, load the guards"},
    {"unwrap", unwrap_main, "restore a wrapped program"},

    {"enable", enable_main, "guard a systemd service, or every program"},
    {"disable", disable_main, "undo 'enable'"},

    {"race", race_main, "test your own program for file races"},

    {"jail", jail_main, "confine an untrusted program"},
    {"txn", txn_main, "change a directory tree all at once, or not at all"},
};

#define COUNT (sizeof subcommands / sizeof *subcommands)

static void print_help(FILE *to)
{
    fputs("usage: hardshim SUBCOMMAND [ARGUMENT...]\n\n"
          "Hardens programs that nobody will rebuild.\n\n",
          to);
    for (size_t i = 0; i < COUNT; i++)
        fprintf(to, "  %-9s %s\n", subcommands[i].name, subcommands[i].summary);
    fputs("\nEach subcommand has --help. See also 'hardshim --version' and hardshim(1).\n", to);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return failure_status;
    }
    for (size_t i = 0; i < COUNT; i++) {
        if (strcmp(argv[1], subcommands[i].name) == 0) {
            argv[1] = program_invocation_name = format("hardshim %s", argv[1]);
            return subcommands[i].main(argc - 1, argv + 1);
        }
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
        print_help(stdout);
    else if (strcmp(argv[1], "--version") == 0)
        puts("hardshim " HARDSHIM_VERSION);
    else
        die("there is no subcommand %s; see 'hardshim --help'", quoted(argv[1]));
    return 0;
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        die("cannot write the output: %m");
    return status;
}
