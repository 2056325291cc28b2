#include "hardshim/host/wrapped/command.h"

#include "hardshim/host/program.h"
#include "hardshim/util/cli.h"

#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

bool wrap_dry_run;

const char *wrap_parse(int argc, char **argv, const char *every, const char *help)
{
    const struct option known[] = {{"dry-run", no_argument, NULL, 'n'},
                                   {every, no_argument, NULL, 'e'},
                                   {"help", no_argument, NULL, 'h'},
                                   {0}};
    bool all = false;
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (option == 'h')
            exit(fputs(help, stdout) < 0);
        if (option == '?')
            die_of_usage(NULL);
        wrap_dry_run |= option == 'n';
        all |= option == 'e';
    }
    if (argc - optind != (all ? 0 : 1))
        die_of_usage(format("give either one program or --%s", every));
    if (all)
        return NULL;
    const char *path = strchr(argv[optind], '/') ? argv[optind] : program_find(argv[optind]);
    if (!path)
        die("cannot find %s in PATH: %m; give its path", quoted(argv[optind]));
    return path;
}

bool wrap_attempt(void (*action)(const char *path), const char *path)
{
    int status;
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        action(path);
        exit(0);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0)
        die("cannot start work on %s: %m", quoted(path));
    if (WIFSIGNALED(status))
        say("work on %s was ended by signal %d; try again", quoted(path), WTERMSIG(status));
    return status == 0;
}
