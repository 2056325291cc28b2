/* hardshim run: executes a command with the guards preloaded, or says why that would be in vain. */
#include "common/config/config.h"
#include "hardshim/host/i386.h"
#include "hardshim/host/systemd/systemctl.h"
#include "hardshim/util/children.h"
#include "hardshim/util/cli.h"

#include <errno.h>
#include <fnmatch.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "usage: hardshim run [--only raf|raceguard] [--audit] [--hardened] [--strict]\n"
    "                    [--] COMMAND [ARGUMENT...]\n\n"
    "Runs COMMAND under both guards. Refuses a program that they cannot reach.\n\n"
    "  --only GUARD  load just this guard\n"
    "  --audit       log file races, but let them happen\n"
    "  --hardened    add the rules foreign-read, squatter and own-link\n"
    "  --strict      refuse any file that appears under a name found missing\n\n"
    "Exits as COMMAND does; 125 if it is refused, 126 if it cannot be run, 127 if it is not "
    "found.\n";

struct options {
    unsigned guards;
    bool audit, hardened, strict;
};

static struct options parse(int argc, char **argv)
{
    static const struct option known[] = {
        {"only", required_argument, NULL, 'o'},
        {"audit", no_argument, NULL, 'a'},
        {"hardened", no_argument, NULL, 'H'},
        {"strict", no_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},
        {"h", no_argument, NULL, 'h'}, /* not short for "hardened" */
        {0}};
    struct options options = {.guards = ALL_GUARDS};
    for (int option; (option = getopt_long(argc, argv, "+h", known, NULL)) != -1;) {
        if (option == 'h')
            exit(fputs(help, stdout) < 0);
        if (option == '?')
            die_of_usage(NULL);
        if (option == 'o')
            options.guards = parse_guards("--only", optarg);
        options.audit |= option == 'a';
        options.hardened |= option == 'H';
        options.strict |= option == 's';
    }
    if (optind == argc)
        die_of_usage("no command was given");
    bool tunes_raceguard = options.audit || options.hardened || options.strict;
    if (tunes_raceguard && !(options.guards & 1U << LIBRARY_RACEGUARD))
        die_of_usage(
            "--hardened, --audit and --strict are settings of raceguard, which --only leaves out");
    return options;
}

static const char *obstacle_of(const struct program *program, unsigned guards)
{
    if (!is_i386(program))
        return program_obstacle(program);
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if ((guards & 1U << guard) && !i386_library_path(guard))
            return "is a 32-bit program; " I386_REMEDY;
    return NULL;
}

static void check_reach(const char *path, unsigned guards)
{
    struct program program;
    bool readable = program_resolve(path, &program);
    int error = errno;
    const char *subject = quoted(path);
    if (strcmp(path, program.path) != 0)
        subject = format("%s's interpreter %s", subject, quoted(program.path));
    const char *privilege = program_privilege(&program);
    const char *obstacle = readable ? obstacle_of(&program, guards) : NULL;
    if (obstacle)
        die("%s %s", subject, obstacle);
    if (privilege && (guards & ~program.needed_guards))
        die("%s is %s, so the loader ignores LD_PRELOAD for it; use 'hardshim wrap' or "
            "'hardshim enable --system'",
            subject, privilege);
    if (privilege)
        say("warning: %s is %s and wrapped: it is guarded, but takes its settings from "
            "/etc/hardshim.conf alone, and what it executes is not guarded",
            subject, privilege);
    if (!readable) {
        failure_status = error == ENOENT ? NOT_FOUND : CANNOT_START;
        die("cannot read %s to check that the guards reach it: %s", subject, strerror(error));
    }
    if (program.is_go)
        say("warning: %s is a Go program: it makes its own system calls, which the guards do not "
            "see",
            subject);
}

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

static bool systemd_takes_over(const char *path, char **command)
{
    bool starts = false, is_scope = false;
    while (*++command) {
        starts |= matches("@(start|?(try-|reload-or-)restart|force-reload|graceful)", *command);
        is_scope |= matches("--scope", *command);
    }
    bool is_manager =
        matches("@(*/@(systemctl|service|invoke-rc.d|deb-systemd-invoke)|/etc/init.d/*)", path) ||
        (matches("*/apache?(2)ctl", path) && !getenv("APACHE_STARTED_BY_SYSTEMD"));
    return systemd_is_running() &&
           (matches("*/systemd-run", path) ? !is_scope : is_manager && starts);
}

/* A setuid program that makes itself root and then runs us passes on its caller's variables. They
 * would count once we name the guards in LD_PRELOAD. */
static void drop_inherited_settings(void)
{
    for (enum config_key key = 0; key < KEY_COUNT; key++) {
        const char *variable = config_variable(key);
        if (!variable || !getenv(variable))
            continue;
        say("warning: %s is ignored for root; use a flag or /etc/hardshim.conf", variable);
        unsetenv(variable);
    }
}

/* Earlier entries stay in front: sanitizers and path-rewriting preloads need that. */
static void add_to_preload(const char *path)
{
    const char *list = getenv("LD_PRELOAD");
    if (!list || !*list) {
        setenv("LD_PRELOAD", path, true);
        return;
    }
    char *rest = format("%s", list);
    for (const char *entry; (entry = strsep(&rest, " :"));)
        if (strcmp(entry, path) == 0)
            return;
    setenv("LD_PRELOAD", format("%s %s", list, path), true);
}

int run_main(int argc, char **argv)
{
    failure_status = CANNOT_START;
    struct options options = parse(argc, argv);
    char **command = argv + optind;
    const char *path = program_find(command[0]);
    if (path && eaccess(path, X_OK) == 0) {
        check_reach(path, options.guards);
        if (systemd_takes_over(path, command))
            say("warning: systemd will start this service, without the guards; use "
                "'hardshim enable UNIT' and restart it");
        if (getuid() == 0 || geteuid() == 0)
            drop_inherited_settings();
        for (enum library guard = 0; guard < GUARD_COUNT; guard++)
            if (options.guards & 1U << guard)
                add_to_preload(preload_entry(guard));
        if (options.audit)
            setenv(config_variable(KEY_MODE), "audit", true);
        if (options.hardened)
            setenv(config_variable(KEY_LEVEL), "hardened", true);
        if (options.strict)
            setenv(config_variable(KEY_STRICT), "1", true);
        execv(path, command);
    }
    failure_status = errno == ENOENT ? NOT_FOUND : CANNOT_EXECUTE;
    die("cannot run %s: %m", quoted(command[0]));
}
