/* hardshim jail: runs an untrusted command in namespaces of its own, under a policy. */
#include "hardshim/jail/init/channel.h"
#include "hardshim/jail/launch/launch.h"
#include "hardshim/jail/learn/propose.h"
#include "hardshim/jail/learn/record.h"
#include "hardshim/jail/mounts/root.h"
#include "hardshim/jail/mounts/scan.h"
#include "hardshim/jail/policy/command.h"
#include "hardshim/jail/policy/new_repositories.h"
#include "hardshim/jail/policy/project.h"
#include "hardshim/jail/supervisor/handlers.h"
#include "hardshim/jail/supervisor/log.h"
#include "hardshim/jail/supervisor/supervisor.h"
#include "hardshim/util/cli.h"

#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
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

static const struct option known[] = {
    {"policy", required_argument, NULL, 'p'},   {"ro", required_argument, NULL, 'k'},
    {"rw", required_argument, NULL, 'k'},       {"mount", required_argument, NULL, 'k'},
    {"connect", required_argument, NULL, 'k'},  {"listen", required_argument, NULL, 'k'},
    {"accept", required_argument, NULL, 'k'},   {"unix", required_argument, NULL, 'k'},
    {"env", required_argument, NULL, 'k'},      {"chdir", required_argument, NULL, 'k'},
    {"log", required_argument, NULL, 'k'},      {"ro-try", required_argument, NULL, 'k'},
    {"rw-try", required_argument, NULL, 'k'},   {"mount-try", required_argument, NULL, 'k'},
    {"unix-try", required_argument, NULL, 'k'}, {"hide", required_argument, NULL, 'k'},
    {"hide-try", required_argument, NULL, 'k'}, {"scratch-size", required_argument, NULL, 'k'},
    {"timeout", required_argument, NULL, 'k'},  {"max-processes", required_argument, NULL, 'k'},
    {"project", no_argument, NULL, 'P'},        {"learn", no_argument, NULL, 'L'},
    {"help", no_argument, NULL, 'h'},           {0}};

static void set_minimal_environment(struct policy *policy)
{
    static const char *const names[] = {"PATH=" JAIL_PATH, "HOME=" SCRATCH, "TERM", "TZ", "LANG",
                                        "LC_ALL",          "LC_CTYPE"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        policy_set(policy, "env", names[i], NULL);
    policy->has_own_path = false;
}

/* Policy files come first, so that a flag overrides them. */
static char **parse(struct policy *policy, int argc, char **argv)
{
    int option, index;
    while ((option = getopt_long(argc, argv, "+h", known, NULL)) != -1) {
        if (option == 'h')
            exit(fputs(help, stdout) < 0);
        if (option == '?')
            die_of_usage(NULL);
    }
    if (optind == argc)
        die_of_usage("no command was given");
    char **command = argv + optind;
    for (optind = 0; (option = getopt_long(argc, argv, "+h", known, NULL)) != -1;)
        if (option == 'p')
            policy_read(policy, policy_expand_home(optarg), command_locate(*command));
    for (optind = 0; (option = getopt_long(argc, argv, "+h", known, &index)) != -1;) {
        policy->learns |= option == 'L';
        policy->is_project |= option == 'P';
        if (option != 'k')
            continue;
        const char *key = known[index].name;
        const char *cause = policy_set(policy, key, optarg, NULL);
        if (cause)
            die("--%s %s: %s", key, quoted(optarg), cause);
    }
    if (policy->accept.count && !policy->listen.count)
        die_of_usage("--accept filters the peers of --listen, which was not given");
    struct stat proc; /* the machine's root owns it, and the root of a container does not */
    if (policy->resources.processes && getuid() == 0 && stat("/proc", &proc) == 0 &&
        proc.st_uid == 0)
        die("the kernel does not hold root to --max-processes; run the jail as another user, or "
            "under 'systemd-run --scope -p TasksMax=N'");
    return command;
}

/* Under --learn, standard output gets nothing but the policy lines, not even by its name. */
static FILE *take_output(struct policy *policy)
{
    paths_add_with_links(&policy->protected, "/proc/self/fd/1");
    FILE *out = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "w");
    if (!out || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        die("cannot keep standard output for the policy lines: %m");
    return out;
}

static int refuse_to_start(const char *command, const char *const *unshared)
{
    const char *flags = "";
    for (; *unshared; unshared++) {
        flags = format("%s --ro %s", flags, quoted(*unshared));
        learn_record(NEED_READ, *unshared);
    }
    say("cannot run %s as your shell would, since the jail lacks its files; add%s", quoted(command),
        flags);
    return NOT_FOUND;
}

static int run(struct policy *policy, char **command)
{
    struct enforcement enforcement = kernel_check(policy);
    scan_shares(policy, enforcement.landlock_abi);
    log_start(policy->log);
    if (policy->log && *policy->log == '/')
        paths_add_with_links(&policy->protected, policy->log);
    if (geteuid() == 0)
        root_restrict(policy);
    supervisor_start(policy, launch_jail(policy, enforcement, command));
    int status = launch_wait(policy);
    report_dropped_set_id_bits();
    return status;
}

int jail_main(int argc, char **argv)
{
    static struct policy policy;
    failure_status = CANNOT_START;
    fill_closed_standard_descriptors();
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, no child could be waited for */
    set_minimal_environment(&policy);
    char **command = parse(&policy, argc, argv);
    const char *project = policy.is_project ? project_share(&policy) : NULL;
    FILE *out = policy.learns ? take_output(&policy) : NULL;
    const char *const *unshared = command_prepare(&policy, command);
    int status = *unshared ? refuse_to_start(*command, unshared) : run(&policy, command);
    if (project)
        check_new_repositories(project);
    if (out)
        learn_print_policy(&policy, out);
    return status;
}
