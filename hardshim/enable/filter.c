#include "hardshim/enable/filter.h"

#include "hardshim/host/guard_calls.h"
#include "hardshim/host/libraries.h"
#include "hardshim/host/systemd/syntax.h"
#include "hardshim/util/cli.h"

#include <string.h>

#define TO_LOAD "newfstatat openat mprotect read pread64 getdents64 readlinkat close"
#define TO_RENEW "getrandom prlimit64"
#define TO_WALK "prlimit64 rt_sigprocmask fstatfs fcntl getcwd"
#define TO_LOG                                                                                     \
    "rt_sigpending rt_sigtimedwait getsockopt socket connect sendmsg pwritev2 ppoll writev"

enum fate { ALLOWED, FAILS, KILLS };

void filter_note(void *context, const char *path, const char *key, char *value)
{
    (void)path;
    struct filter *filter = context;
    if (strcmp(key, "SystemCallErrorNumber") == 0)
        filter->has_error_number = *value && strcmp(value, "kill") != 0;
    if (strcmp(key, "SystemCallFilter") != 0)
        return;
    const char *sign = *value == '~' ? "~" : "";
    if (!*value)
        filter->words = "";
    else if (!*filter->words && !*sign)
        filter->words = " @default";
    value += strlen(sign);
    for (const char *word; (word = next_word(&value));)
        filter->words = format("%s %s%s", filter->words, sign, word);
}

/* Each group's name starts a line. Its members follow, indented, up to an empty line. */
static const char *systemd_groups(void)
{
    static char *listing;
    const char *argv[] = {"systemd-analyze", "syscall-filter", NULL};
    if (!listing && run_tool(argv, NULL, &listing) != 0)
        die("cannot read a SystemCallFilter=, as 'systemd-analyze syscall-filter' fails");
    return format("\n%s", listing);
}

/* NOLINTNEXTLINE(misc-no-recursion): systemd's groups nest two deep */
static bool covers(const char *word, const char *call)
{
    if (*word != '@')
        return strcmp(word, call) == 0;
    const char *group = strstr(systemd_groups(), format("\n%s\n", word));
    char *rest = group ? format("%s", group + strlen(word) + 2) : NULL;
    for (const char *line; (line = strsep(&rest, "\n")) && *line == ' ';)
        if (covers(line + strspn(line, " "), call))
            return true;
    return false;
}

/* The first line decides the fate of a call that none names, and the last that names it counts. */
static enum fate fate_of(const struct filter *filter, const char *call)
{
    enum fate denied = filter->has_error_number ? FAILS : KILLS;
    enum fate fate = filter->words[1] == '~' ? ALLOWED : denied;
    char *rest = format("%s", filter->words + 1);
    for (char *action; (action = strsep(&rest, " "));) {
        const char *word = strsep(&action, ":");
        if (!covers(word + (*word == '~'), call))
            continue;
        if (*word != '~')
            fate = ALLOWED;
        else if (action)
            fate = strcmp(action, "kill") == 0 ? KILLS : FAILS;
        else
            fate = denied;
    }
    return fate;
}

/* Those of `calls` that meet `fate`, each after a blank. i386's own are left out. */
static const char *having(const struct filter *filter, enum fate fate, const char *calls)
{
    const char *found = "";
    char *rest = format("%s", calls);
    for (const char *call; (call = strsep(&rest, " ,"));) {
        bool is_new = *call && !strstr(format("%s ", found), format(" %s ", call));
        if (is_new && !strstr(call, "chown32") && fate_of(filter, call) == fate)
            found = format("%s %s", found, call);
    }
    return found;
}

/* A call that stands in for the program's own matters only if that one is allowed. */
static const char *substitutes_in_use(const struct filter *filter)
{
    const char *calls = "";
    for (const struct substitute *call = substitutes; call->name; call++)
        if (!call->number && *having(filter, ALLOWED, call->replaces))
            calls = format("%s %s", calls, call->name);
    /* The guard does without it if it fails. */
    if (guard_uses_calls_of("5.6") && fate_of(filter, "openat2") == KILLS)
        return format("%s openat2", calls);
    return calls;
}

void filter_check(const struct filter *filter, const char *unit, unsigned guards)
{
    if (!*filter->words)
        return;
    const char *calls = TO_LOAD;
    if (guards & 1U << LIBRARY_RAF)
        calls = format("%s " TO_RENEW, calls);
    if (guards & 1U << LIBRARY_RACEGUARD)
        calls = format("%s " TO_WALK "%s", calls, substitutes_in_use(filter));
    const char *fatal = having(filter, KILLS, calls), *failing = having(filter, FAILS, calls),
               *fatal_in_events = having(filter, KILLS, TO_LOG);
    if (*fatal)
        die("%s would be killed for the guards' system calls, so nothing was enabled; add "
            "'SystemCallFilter=%s%s' with 'systemctl edit %s'",
            unit, fatal + 1, fatal_in_events, unit);
    if (*failing)
        say("warning: the filter of %s fails system calls that the guards need; add "
            "'SystemCallFilter=%s' with 'systemctl edit %s'",
            unit, failing + 1, unit);
    if (*fatal_in_events)
        say("warning: %s may be killed when a guard logs an event; add 'SystemCallFilter=%s' with "
            "'systemctl edit %s'",
            unit, fatal_in_events + 1, unit);
}
