/* Works out from files alone which guards a program would load.
 *
 * The loader is never asked. Even when it only lists libraries, as for ldd, it runs code that the
 * program names, such as a DT_AUDIT module; and root may be asking about any user's file.
 */
#include "hardshim/host/i386.h"
#include "hardshim/host/preload.h"
#include "hardshim/status/status.h"
#include "hardshim/util/path.h"

#include <libgen.h>
#include <string.h>

#define DEFAULT_PATH "/$LIB:/usr/$LIB:/lib:/usr/lib"

const struct program *ordinary_program(void)
{
    static struct program self;
    if (!self.path && !program_resolve("/proc/self/exe", &self))
        die("cannot read /proc/self/exe: %m; mount /proc");
    return &self;
}

static const char *system_loader(const struct program *program)
{
    return is_i386(program) ? I386_LOADER : ordinary_program()->interpreter;
}

bool uses_system_loader(const struct program *program)
{
    return strcmp(path_real(program->interpreter), path_real(system_loader(program))) == 0;
}

/* Replaces the first "$NAME" or "${NAME}". */
static const char *substitute(const char *path, const char *name, const char *value)
{
    const char *token = format(strstr(path, format("${%s}", name)) ? "${%s}" : "$%s", name);
    const char *found = strstr(path, token);
    if (!found)
        return path;
    return format("%.*s%s%s", (int)(found - path), path, value, found + strlen(token));
}

/* A set-id program may not use $ORIGIN. A relative path depends on where the program is started,
 * so it does not count. */
static const char *loadable(const struct program *program, const char *path)
{
    struct program library;
    const char *lib = loader_lib_directory(system_loader(program));
    path = substitute(path, "LIB", lib ? lib + 1 : "");
    if (!program_privilege(program))
        path = substitute(path, "ORIGIN", dirname(path_real(program->path)));
    bool fits = *path == '/' && program_resolve(path, &library) && library.path == path &&
                library.kind == PROGRAM_LIBRARY && !library.is_truncated &&
                library.architecture == program->architecture;
    return fits ? path : NULL;
}

static const char *search_path(const struct program *program, const char *list, const char *name)
{
    const char *found = NULL;
    for (char *rest = format("%s", list), *directory; !found && (directory = strsep(&rest, ":"));)
        if (*directory)
            found = loadable(program, format("%s/%s", directory, name));
    return found;
}

/* Each line of 'ldconfig -p' is "\tNAME (KIND) => PATH". */
static const char *search_cache(const struct program *program, const char *name)
{
    static char *listing;
    if (!listing)
        run_tool((const char *[]){"ldconfig", "-p", NULL}, NULL, &listing);
    const char *start = format("\t%s (", name), *found = NULL;
    for (const char *at = listing; !found && at && (at = strstr(at, start)); at++) {
        const char *path = strchrnul(at, '/');
        found = loadable(program, format("%.*s", (int)strcspn(path, "\n"), path));
    }
    return found;
}

const char *loader_find(const struct program *program, const char *name)
{
    if (strchr(name, '/'))
        return loadable(program, name);
    const char *found = program->run_path ? search_path(program, program->run_path, name) : NULL;
    if (!found)
        found = search_cache(program, name);
    return found ? found : search_path(program, DEFAULT_PATH, name);
}

const char *const *preload_entries(void)
{
    static const char **entries;
    if (entries)
        return entries;
    const char **next = entries = preload_list_entries(read_whole_file(PRELOAD_FILE));
    for (const char **entry = entries; *entry; entry++)
        if (names_a_guard(*entry))
            *next++ = *entry;
    *next = NULL;
    return entries;
}

const char *loaded_guard_path(const struct program *program, enum library guard)
{
    if (!is_i386(program) && program_obstacle(program))
        return NULL;
    if (program->needed[guard])
        return loader_find(program, program->needed[guard]);
    for (const char *const *entry = preload_entries(); *entry; entry++) {
        struct stat status;
        const char *path = guard_named_by(*entry) == guard ? loader_find(program, *entry) : NULL;
        /* For a set-id program, the loader preloads by bare name only a library that is setuid. */
        if (path && (strchr(*entry, '/') || !program_privilege(program) ||
                     (stat(path, &status) == 0 && (status.st_mode & S_ISUID))))
            return path;
    }
    return NULL;
}

unsigned guards_loaded_by(const struct program *program)
{
    unsigned guards = 0;
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (loaded_guard_path(program, guard))
            guards |= 1U << guard;
    return guards;
}

unsigned guards_system_wide(void)
{
    return guards_loaded_by(ordinary_program());
}

const char *guard_names(unsigned guards)
{
    const char *names = "";
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (guards & 1U << guard)
            names = joined_with(names, ",", library_short_name(guard));
    return names;
}

const char *missing_guards(unsigned wanted, unsigned present)
{
    if (wanted & ~present)
        return format("lacks %s", guard_names(wanted & ~present));
    return present ? NULL : "has no guard";
}
