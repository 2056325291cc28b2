/* hardshim jail: runs an untrusted command in namespaces of its own, under a policy.
 *
 * We build a policy (policy/, git/) and turn it into arguments for bubblewrap (mounts/). That makes
 * the namespaces and runs jail-init (init/), which adds Landlock and seccomp and starts the
 * command. We stay outside, to relay the terminal and signals (launch/), and to make the network
 * calls that the policy allows (supervisor/, learn/). Each folder's header is its map. */
#include "hardshim/jail/git/git.h"
#include "hardshim/jail/launch/launch.h"
#include "hardshim/jail/learn/learn.h"
#include "hardshim/jail/mounts/mounts.h"

#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "usage: hardshim jail [OPTION...] [--] COMMAND [ARGUMENT...]\n\n"
    "Runs an untrusted COMMAND. It sees the system's directories read-only, an empty home and\n"
    "/tmp of its own, and no network. Each option lets it reach more, and may be repeated.\n\n"
    "  --policy FILE         read options from FILE, as lines of 'key = value'\n"
    "  --learn               then print policy lines for what COMMAND was denied\n"
    "  --project             share the working directory for writing, and start there\n"
    "  --ro PATH             share PATH for reading\n"
    "  --rw PATH             share PATH for reading and writing\n"
    "  --mount SRC:DST[:rw]  show SRC at DST, read-only unless :rw follows\n"
    "  --hide PATH           leave PATH out of what is shared\n"
    "  --connect ADDR:PORT   allow connections to an address, a CIDR range or a name;\n"
    "                        udp:ADDR:PORT allows connected UDP\n"
    "  --listen ADDR:PORT    let a server in the jail listen on this address outside\n"
    "  --accept CIDR         let only these peers reach that server\n"
    "  --unix PATH           allow connections to a UNIX socket, or a directory of them\n"
    "  --env NAME[=VALUE]    pass a variable on, or set it\n"
    "  --chdir DIR           start in this shared directory\n"
    "  --log TARGET          send events to auto, syslog, stderr or a file\n"
    "  --scratch-size SIZE   bound the home and each temporary directory, as with 512M\n"
    "  --timeout TIME        end the jail after TIME, as with 90 or 10m\n"
    "  --max-processes N     allow N processes and threads at once\n\n"
    "--ro-try, --rw-try, --mount-try, --unix-try and --hide-try pass over a missing path.\n\n"
    "Exits as COMMAND does; 124 at the timeout, 125 if the jail cannot be set up, 126 if COMMAND\n"
    "cannot be run, 127 if it is not found. hardshim-jail(1) lists what a jail does not confine.\n";

#define MAX_OPTIONS 32 /* more than there are */

/* Each key of a policy is an option too. */
static const struct option *known_options(void)
{
    static struct option known[MAX_OPTIONS] = {{"help", no_argument, NULL, 'h'},
                                               {"learn", no_argument, NULL, 'l'},
                                               {"policy", required_argument, NULL, 'p'}};
    for (size_t i = 0; policy_key(i); i++)
        known[3 + i] =
            (struct option){policy_key(i), strcmp(policy_key(i), "project") != 0, NULL, 'k'};
    return known;
}

static void set_minimal_environment(void)
{
    static const char *const names[] = {"PATH=" JAIL_PATH, "HOME=" SCRATCH, "TERM", "TZ", "LANG",
                                        "LC_ALL",          "LC_CTYPE"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        policy_set("env", names[i]);
    policy.has_own_path = false;
}

/* Policy files come first, so that a flag overrides them. */
static char **parse(int argc, char **argv)
{
    const struct option *known = known_options();
    int option, index;
    while ((option = getopt_long(argc, argv, "+h", known, NULL)) != -1) {
        if (option == 'h')
            exit(fputs(help, stdout) < 0);
        if (option == '?')
            die_of_usage(NULL);
        policy.learns |= option == 'l';
    }
    if (optind == argc)
        die_of_usage("no command was given");
    char **command = argv + optind;
    for (optind = 0; (option = getopt_long(argc, argv, "+h", known, NULL)) != -1;)
        if (option == 'p')
            policy_read(expand_home(optarg, getenv("HOME")), command_locate(*command));
    for (optind = 0; (option = getopt_long(argc, argv, "+h", known, &index)) != -1;) {
        const char *value = optarg ? optarg : "yes";
        const char *cause = option == 'k' ? policy_set(known[index].name, value) : NULL;
        if (cause)
            die("--%s %s: %s", known[index].name, quoted(value), cause);
    }
    if (policy.accept.count && !policy.listen.count)
        die_of_usage("--accept filters the peers of --listen, which was not given");
    return command;
}

/* Under --learn, standard output gets nothing but the policy lines, not even by its name. */
static FILE *take_output(void)
{
    paths_add_with_links(&policy.protected, "/proc/self/fd/1");
    FILE *out = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "w");
    if (!out || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        die("cannot keep standard output for the policy lines: %m");
    return out;
}

static int refuse_to_start(const char *command, struct strings unshared)
{
    const char *flags = "";
    for (size_t i = 0; i < unshared.count; i++) {
        flags = format("%s --ro %s", flags, quoted(unshared.at[i]));
        learn_record(NEED_READ, unshared.at[i]);
    }
    say("cannot run %s as your shell would, since the jail lacks its files; add%s", quoted(command),
        flags);
    return NOT_FOUND;
}

static int run(char **command)
{
    struct start start = kernel_check();
    scan_shares(start.landlock_abi);
    log_start();
    if (geteuid() == 0)
        root_restrict();
    supervisor_start(launch_jail(start, command));
    int status = launch_wait();
    report_dropped_set_id_bits();
    return status;
}

int jail_main(int argc, char **argv)
{
    failure_status = CANNOT_START;
    fill_closed_standard_descriptors();
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, no child could be waited for */
    set_minimal_environment();
    char **command = parse(argc, argv);
    const char *project = policy.is_project ? project_share() : NULL;
    FILE *out = policy.learns ? take_output() : NULL;
    struct strings unshared = command_prepare(command);
    int status = unshared.count ? refuse_to_start(*command, unshared) : run(command);
    if (project)
        check_new_repositories(project);
    if (out)
        learn_print_policy(out);
    return status;
}
