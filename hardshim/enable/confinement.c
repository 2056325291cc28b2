/* What a service's own sandbox does to the guards. They inherit it, so they cannot see it. */
#include "hardshim/enable/enable.h"
#include "hardshim/host/guard_calls.h"
#include "hardshim/host/program.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/path.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#define TO_LOAD "newfstatat openat mprotect read pread64 getdents64 readlinkat close"
#define TO_RENEW "getrandom prlimit64"
#define TO_WALK "prlimit64 rt_sigprocmask fstatfs fcntl getcwd"
#define TO_LOG                                                                                     \
    "rt_sigpending rt_sigtimedwait getsockopt socket connect sendmsg pwritev2 ppoll writev"

enum verdict { ALLOWED, FAILS, KILLS };

/* systemd shows a filter with its groups expanded: "CALL..." allows those calls alone, and
 * "~CALL..." denies them. "CALL:ERROR" has an action of its own. */
static enum verdict verdict_on(struct unit service, const char *call)
{
    const char *filter = unit_property(service, "SystemCallFilter");
    bool is_deny_list = *filter == '~' || !*filter;
    const char *list = format(" %s ", filter + (*filter == '~'));
    if (strstr(list, format(" %s:", call)))
        return strstr(list, format(" %s:kill ", call)) ? KILLS : FAILS;
    if (is_deny_list != (strstr(list, format(" %s ", call)) != NULL))
        return ALLOWED;
    /* No error number is 0 before systemd 247, and INT_MAX - 1 from then on. */
    const char *error = unit_property(service, "SystemCallErrorNumber");
    return fnmatch("?(0|2147483646|kill)", error, FNM_EXTMATCH) == 0 ? KILLS : FAILS;
}

bool is_killed_for_openat2(struct unit service)
{
    return verdict_on(service, "openat2") == KILLS;
}

/* Those of `calls` that get this verdict, each after a blank. i386's own are left out. */
static const char *calls_with_verdict(struct unit service, enum verdict verdict, const char *calls)
{
    const char *found = "";
    char *rest = format("%s", calls);
    for (const char *call; (call = strsep(&rest, " ,"));) {
        bool is_new = *call && !strstr(format("%s ", found), format(" %s ", call));
        if (is_new && !strstr(call, "chown32") && verdict_on(service, call) == verdict)
            found = format("%s %s", found, call);
    }
    return found;
}

void check_system_calls(struct unit service, unsigned guards, bool with_openat2)
{
    if (strlen(unit_property(service, "SystemCallFilter")) <= strlen("~"))
        return;
    const char *calls = TO_LOAD, *name = shell_word(service.name);
    if (guards & 1U << LIBRARY_RAF)
        calls = format("%s " TO_RENEW, calls);
    if (guards & RACE_GUARD) {
        calls = format("%s " TO_WALK, calls);
        /* A call that stands in for the program's own matters only if that one is allowed. */
        for (const struct substitute *call = substitutes; call->name; call++)
            if (!call->number && *calls_with_verdict(service, ALLOWED, call->replaces))
                calls = format("%s %s", calls, call->name);
        /* The guard does without openat2 if it only fails. */
        if (with_openat2 && is_killed_for_openat2(service))
            calls = format("%s openat2", calls);
    }
    const char *fatal = calls_with_verdict(service, KILLS, calls),
               *failing = calls_with_verdict(service, FAILS, calls),
               *fatal_in_events = calls_with_verdict(service, KILLS, TO_LOG);
    /* An old systemd may not know that call by name. */
    const char *or_else = strcmp(fatal, " openat2") == 0
                              ? ", or put 'raceguard.syscalls = classic' in /etc/hardshim.conf"
                              : "";
    if (*fatal)
        die("%s would be killed for the guards' system calls, so nothing was enabled; add "
            "'SystemCallFilter=%s%s' with 'systemctl edit %s'%s",
            name, fatal + 1, fatal_in_events, name, or_else);
    if (*failing)
        say("warning: the filter of %s fails system calls that the guards need; add "
            "'SystemCallFilter=%s' with 'systemctl edit %s'",
            name, failing + 1, name);
    if (*fatal_in_events)
        say("warning: %s may be killed when a guard logs an event; add 'SystemCallFilter=%s' with "
            "'systemctl edit %s'",
            name, fatal_in_events + 1, name);
}

/* The length of the longest path in a list that holds `file`, or 0. */
static size_t longest_holding(struct unit service, const char *key, const char *file)
{
    size_t longest = 0;
    for (const char **word = unit_list(service, key); *word; word++) {
        const char *source = *word + strspn(*word, "-+");
        char *path = realpath(format("%.*s", (int)strcspn(source, ":"), source), NULL);
        if (path && path_is_under(file, keep(path)) && strlen(path) > longest)
            longest = strlen(path);
    }
    return longest;
}

static void check_library(struct unit service, const char *path)
{
    const char *name = shell_word(service.name), *root = unit_property(service, "RootDirectory");
    bool is_outside_root = *unit_property(service, "RootImage") ||
                           (*root && access(format("%s%s", root, path), F_OK) != 0);
    if (is_outside_root && !longest_holding(service, "BindReadOnlyPaths", path) &&
        !longest_holding(service, "BindPaths", path))
        say("warning: %s has another root directory, so it will run without a guard; add "
            "BindReadOnlyPaths=%s with 'systemctl edit %s'",
            name, quoted(path), name);
    if (longest_holding(service, "InaccessiblePaths", path))
        say("warning: InaccessiblePaths= hides %s from %s, which will run without it; narrow that "
            "list with 'systemctl edit %s'",
            quoted(path), name, name);
    if (longest_holding(service, "NoExecPaths", path) > longest_holding(service, "ExecPaths", path))
        say("warning: NoExecPaths= keeps %s from loading a guard, so it will run without it; add "
            "ExecPaths=%s with 'systemctl edit %s'",
            name, quoted(path), name);
}

void check_sandbox(struct unit service, unsigned guards)
{
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (guards & 1U << guard)
            check_library(service, library_path(guard));
    if (unit_has(service, "PrivateUsers", "yes") && (guards & RACE_GUARD))
        say("warning: under PrivateUsers=, the race guard in %s sees all other accounts as one "
            "stranger, whatever raceguard.trust or their groups say; try it with --audit first",
            service.name);
    struct program program;
    const char *path = program_find(unit_command(service));
    if (path && program_resolve(path, &program) && program.kind == PROGRAM_STATIC)
        say("warning: %s starts %s, which %s", service.name, quoted(program.path),
            program_obstacle(&program));
    if (fnmatch("snap.*", service.name, 0) == 0)
        say("warning: %s is a snap, which cannot load the guards", service.name);
}
