/* The command is looked up as the caller's shell would. Each link, interpreter and virtualenv on
 * the way must then be in the jail, or another program of that name could run in its place. */
#include "hardshim/host/program.h"
#include "hardshim/jail/policy/policy.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define MAX_STEPS 16 /* links and interpreters */

static struct strings unshared;

static bool is_the_jails_own(const char *path)
{
    return path_is_under(path, "/proc") ||
           (path_is_under(path, "/dev") && !path_is_under(path, "/dev/shm"));
}

static const char *callers_path(void)
{
    return getenv("PATH") ? getenv("PATH") : JAIL_PATH;
}

static const char *find_in(const char *list, const char *name)
{
    const char *found = find_command(name, list);
    return found ? path_from(NULL, found) : NULL;
}

const char *command_locate(const char *command)
{
    if (strchr(command, '/'))
        return S_ISREG(mode_of(command)) ? path_from(NULL, command) : command;
    const char *found = find_in(format("%s:" JAIL_PATH, callers_path()), command);
    return found ? found : format("/%s", command);
}

const char *command_prefix(const char *program)
{
    const char *directory = parent_path(program), *prefix = parent_path(directory);
    bool is_prefix = strcmp(strrchr(directory, '/'), "/bin") == 0 &&
                     access(format("%s/lib", prefix), F_OK) == 0 && !path_is_too_wide(prefix);
    return is_prefix ? prefix : program;
}

static void require_shared(const char *path, const char *share)
{
    for (size_t i = 0; i < unshared.count; i++)
        if (path_is_under(path, unshared.at[i]))
            return;
    if (!view_shows(path) || view_hides(path))
        strings_add(&unshared, share);
}

/* Without this file, a virtualenv's python is the system's. */
static void require_virtualenv(const char *program)
{
    const char *prefix = parent_path(parent_path(program)), *file = format("%s/pyvenv.cfg", prefix);
    if (strncmp(strrchr(program, '/'), "/py", 3) == 0 && S_ISREG(mode_of(file)))
        require_shared(file, prefix);
}

/* A share at a link's own name shows the file behind it. */
static void require_each_link(const char *path)
{
    require_virtualenv(path);
    for (int step = 0; step < MAX_STEPS && !is_the_jails_own(path) && !view_is_relocated(path);
         step++) {
        char text[PATH_MAX] = "";
        const char *directory = resolve_path(parent_path(path));
        require_shared(path, command_prefix(path));
        path = path_from(directory, strrchr(path, '/') + 1);
        require_shared(path, command_prefix(path));
        if (readlink(path, text, sizeof text - 1) < 0)
            return;
        path = path_from(directory, text);
    }
}

/* Returns NULL if the policy leaves the choice to the jail, with a PATH or a mount of its own. */
static const char *find_as_shell_would(const char *name)
{
    const char *given = policy_variable("PATH"), *found = find_in(callers_path(), name);
    if (!found || (policy.has_own_path && strcmp(given, callers_path()) != 0))
        return NULL;
    char *rest = format("%s", JAIL_PATH);
    for (const char *directory; (directory = strsep(&rest, ":"));) {
        const char *inside = path_from(directory, name);
        if (view_is_relocated(inside) && S_ISREG(mode_of(view_source_of(inside))))
            return NULL;
    }
    return found;
}

/* The caller's directories that the jail has, in the caller's order. */
static void set_path(const char *name)
{
    const char *list = "", *callers = find_in(callers_path(), name),
               *ours = find_in(JAIL_PATH, name);
    bool differs = callers && ours && strcmp(callers, ours) != 0;
    char *rest = format("%s", callers_path());
    for (const char *directory; (directory = strsep(&rest, ":"));) {
        directory = path_from(NULL, directory);
        bool has_command = callers && strcmp(directory, parent_path(callers)) == 0;
        bool is_there = view_shows(directory) && access(directory, F_OK) == 0;
        if (!strchr(directory, ':') && (has_command || is_there)) {
            list = format("%s%s:", list, directory);
            differs |= !strstr(":" JAIL_PATH ":", format(":%s:", directory));
        }
    }
    if (differs && !policy.has_own_path)
        policy_set("env", format("PATH=%s" JAIL_PATH, list));
}

/* `*name` becomes the name that a line "#!/usr/bin/env NAME" looks for. */
static const char *interpreter_of(const char *path, const char **name)
{
    struct program program = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_known = fd >= 0 && program_inspect(fd, path, &program);
    close(fd);
    const char *sought = is_known ? program_sought_by_env(&program) : NULL;
    if (sought && !strchr(sought, '/'))
        return find_as_shell_would(*name = sought);
    path = sought ? sought : program.interpreter;
    return is_known && path && *path == '/' && S_ISREG(mode_of(path)) ? path : NULL;
}

/* Of the system directories, root's jail gets only what anyone may read. */
static bool is_withheld_from_root(const char *path)
{
    if (geteuid() != 0 || view_has_share_over(path))
        return false;
    for (mode_t needed = S_IROTH | S_IXOTH; strcmp(path, "/") != 0;
         path = parent_path(path), needed = S_IXOTH)
        if ((mode_of(path) & needed) != needed)
            return true;
    return false;
}

/* "hardshim jail ./program" needs no option to see the program itself. Returns where it lies
 * outside, or NULL. */
static const char *share_command(char **command)
{
    if (policy.directory && **command != '/')
        return path_from(policy.directory, *command);
    if (!S_ISREG(mode_of(*command)) ||
        (**command != '/' && view_has_mount_over(path_from(SCRATCH, *command))))
        return NULL;
    *command = (char *)path_from(NULL, *command);
    bool is_shown = view_has_mount_over(*command) && !is_withheld_from_root(*command);
    const char *cause = is_shown ? NULL : policy_set("ro", *command);
    if (cause)
        die("cannot share %s with the jail: %s", quoted(*command), cause);
    return *command;
}

struct strings command_prepare(char **command)
{
    const char *name = strchr(*command, '/') ? "" : *command;
    const char *path = *name ? find_as_shell_would(name) : share_command(command);
    if (!path)
        name = "";
    for (int step = 0;
         path && !is_the_jails_own(path) && S_ISREG(mode_of(path)) && step < MAX_STEPS; step++) {
        require_each_link(path);
        path = interpreter_of(path, &name);
    }
    set_path(name);
    return unshared;
}
