/* hardshim jail: runs an untrusted command in namespaces of its own, under a policy. */
#include "hardshim/cli.h"
#include "hardshim/jail/channel.h"
#include "hardshim/jail/launch.h"
#include "hardshim/jail/log.h"
#include "hardshim/jail/mounts.h"
#include "hardshim/jail/supervisor.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define JAIL_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

static const char help[] =
    "usage: hardshim jail [OPTION...] [--] COMMAND [ARGUMENT...]\n\n"
    "Runs an untrusted COMMAND. It sees the system's directories read-only, an empty home and\n"
    "/tmp of its own, and no network. Each option lets it reach more, and may be repeated.\n\n"
    "  --policy FILE         read options from FILE, as lines of 'key = value'\n"
    "  --ro PATH             share PATH for reading\n"
    "  --rw PATH             share PATH for reading and writing\n"
    "  --mount SRC:DST[:rw]  show SRC at DST, read-only unless :rw follows\n"
    "  --connect ADDR:PORT   allow connections to an address, a CIDR range or a name;\n"
    "                        udp:ADDR:PORT allows connected UDP\n"
    "  --listen ADDR:PORT    let a server in the jail listen on this address outside\n"
    "  --accept CIDR         let only these peers reach that server\n"
    "  --unix PATH           allow connections to a UNIX socket, or a directory of them\n"
    "  --env NAME[=VALUE]    pass a variable on, or set it\n"
    "  --chdir DIR           start in this shared directory\n"
    "  --log TARGET          send events to auto, syslog, stderr or a file\n\n"
    "Exits as COMMAND does; 125 if the jail cannot be set up, 126 if COMMAND cannot be run,\n"
    "127 if it is not found. hardshim-jail(1) lists what a jail does not confine.\n";

static const struct option known[] = {{"policy", required_argument, NULL, 'p'},
                                      {"ro", required_argument, NULL, 'k'},
                                      {"rw", required_argument, NULL, 'k'},
                                      {"mount", required_argument, NULL, 'k'},
                                      {"connect", required_argument, NULL, 'k'},
                                      {"listen", required_argument, NULL, 'k'},
                                      {"accept", required_argument, NULL, 'k'},
                                      {"unix", required_argument, NULL, 'k'},
                                      {"env", required_argument, NULL, 'k'},
                                      {"chdir", required_argument, NULL, 'k'},
                                      {"log", required_argument, NULL, 'k'},
                                      {"help", no_argument, NULL, 'h'},
                                      {0}};

static void set_minimal_environment(struct policy *policy)
{
    static const char *const names[] = {"PATH=" JAIL_PATH, "HOME=" SCRATCH, "TERM", "TZ", "LANG",
                                        "LC_ALL",          "LC_CTYPE"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        policy_set(policy, "env", names[i], NULL);
}

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* Where the command lies outside the jail, or failing that its name. */
static const char *locate(const char *command)
{
    if (strchr(command, '/'))
        return is_file(command) ? path_from(NULL, command) : command;
    char *rest = format("%s", JAIL_PATH);
    for (const char *directory; (directory = strsep(&rest, ":"));)
        if (is_file(format("%s/%s", directory, command)))
            return format("%s/%s", directory, command);
    return command;
}

/* "hardshim jail ./program" needs no option to see the program itself. */
static void share_command(struct policy *policy, char **command)
{
    if (!strchr(*command, '/') || !is_file(*command) || (policy->directory && **command != '/') ||
        mounts_cover(policy, path_from(SCRATCH, *command)))
        return;
    *command = (char *)locate(*command);
    if (mounts_cover(policy, *command))
        return;
    const char *cause = policy_set(policy, "ro", *command, NULL);
    if (cause)
        die("cannot share %s with the jail: %s", quoted(*command), cause);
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
            policy_read(policy, optarg, locate(*command));
    for (optind = 0; (option = getopt_long(argc, argv, "+h", known, &index)) != -1;) {
        if (option != 'k')
            continue;
        const char *key = known[index].name;
        const char *cause = policy_set(policy, key, optarg, NULL);
        if (cause)
            die("--%s %s: %s", key, quoted(optarg), cause);
    }
    if (policy->accept.count && !policy->listen.count)
        die_of_usage("--accept filters the peers of --listen, which was not given");
    return command;
}

int jail_main(int argc, char **argv)
{
    static struct policy policy;
    failure_status = CANNOT_START;
    fill_closed_standard_descriptors();
    set_minimal_environment(&policy);
    char **command = parse(&policy, argc, argv);
    share_command(&policy, command);
    struct enforcement enforcement = kernel_check(&policy);
    log_start(policy.log);
    supervisor_start(&policy, launch_jail(&policy, enforcement, command));
    return launch_wait();
}
