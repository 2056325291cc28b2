#include "hardshim/enable/confinement.h"

#include "hardshim/enable/filter.h"
#include "hardshim/host/libraries.h"
#include "hardshim/host/systemd/syntax.h"
#include "hardshim/host/systemd/unit.h"
#include "hardshim/util/cli.h"

#include <fnmatch.h>
#include <string.h>

struct sandbox {
    const char *library;
    /* For each list of paths, the length of the longest that holds the library; or 0. */
    size_t exec, no_exec, inaccessible;
    bool has_private_users;
};

static void each_setting(const char *unit, setting_visitor *visit, void *context)
{
    settings_in(unit_file(unit), "[Service]", visit, context);
    for (const char **path = unit_drop_ins(unit); *path; path++)
        settings_in(*path, "[Service]", visit, context);
}

/* An empty value resets a list. */
static void note_paths(const char *library, char *paths, size_t *longest)
{
    if (!*paths)
        *longest = 0;
    for (const char *word; (word = next_word(&paths));) {
        char *path = realpath(word + strspn(word, "-+"), NULL);
        size_t length = path ? strlen(keep(path)) : 0;
        bool holds = length && strncmp(path, library, length) == 0 &&
                     (length == 1 || !library[length] || library[length] == '/');
        if (holds && length > *longest)
            *longest = length;
    }
}

static void note(void *context, const char *path, const char *key, char *value)
{
    (void)path;
    struct sandbox *sandbox = context;
    if (strcmp(key, "ExecPaths") == 0)
        note_paths(sandbox->library, value, &sandbox->exec);
    if (strcmp(key, "NoExecPaths") == 0)
        note_paths(sandbox->library, value, &sandbox->no_exec);
    if (strcmp(key, "InaccessiblePaths") == 0)
        note_paths(sandbox->library, value, &sandbox->inaccessible);
    if (strcmp(key, "PrivateUsers") == 0)
        sandbox->has_private_users =
            fnmatch("@(1|y|yes|t|true|on|self)", value, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static void check_guard(const char *unit, enum library guard)
{
    struct sandbox sandbox = {.library = library_path(guard)};
    each_setting(unit, note, &sandbox);
    const char *library = quoted(sandbox.library);
    if (sandbox.inaccessible)
        say("warning: InaccessiblePaths= hides %s from %s, which will run without it; narrow that "
            "list, or install hardshim under another prefix",
            library, unit);
    if (sandbox.no_exec > sandbox.exec)
        say("warning: NoExecPaths= keeps %s from loading a guard, so it will run without it; add "
            "ExecPaths=%s with 'systemctl edit %s'",
            unit, library, unit);
    if (sandbox.has_private_users && guard == LIBRARY_RACEGUARD)
        say("warning: under PrivateUsers=, the race guard in %s sees all other accounts as one "
            "stranger, whatever raceguard.trust or their groups say; try it with --audit first",
            unit);
}

void confinement_check(const char *unit, unsigned guards)
{
    struct filter filter = {.words = ""};
    each_setting(unit, filter_note, &filter);
    filter_check(&filter, unit, guards);
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (guards & 1U << guard)
            check_guard(unit, guard);
}
