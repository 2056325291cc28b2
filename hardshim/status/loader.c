#include "hardshim/status/loader.h"

#include "hardshim/host/i386.h"
#include "hardshim/host/proc.h"
#include "hardshim/util/cli.h"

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

/* The path without links, or "". */
static const char *resolved(const char *path)
{
    char *real = realpath(path, NULL);
    return real ? keep(real) : "";
}

bool uses_system_loader(const struct program *program)
{
    return strcmp(resolved(program->interpreter), resolved(system_loader(program))) == 0;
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

/* A set-id program may not use $ORIGIN. */
static const char *expand(const struct program *program, const char *path)
{
    const char *lib = loader_lib_directory(system_loader(program));
    path = substitute(path, "LIB", lib ? lib + 1 : "");
    if (program_privilege(program))
        return path;
    return substitute(path, "ORIGIN", dirname(format("%s", resolved(program->path))));
}

/* A relative path depends on where the program is started, so it does not count. */
static const char *loadable(const struct program *program, const char *path)
{
    struct program library;
    path = expand(program, path);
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

/* For a set-id program, the loader preloads by bare name only a library that is setuid. */
static const char *find_preload(const struct program *program, const char *entry)
{
    struct stat status;
    const char *path = loader_find(program, entry);
    if (!path || strchr(entry, '/') || !program_privilege(program))
        return path;
    return stat(path, &status) == 0 && (status.st_mode & S_ISUID) ? path : NULL;
}

unsigned guards_loaded_by(const struct program *program, const char *paths[GUARD_COUNT])
{
    unsigned guards = 0;
    bool can_load = is_i386(program) || !program_obstacle(program);
    for (enum library guard = 0; guard < GUARD_COUNT; guard++) {
        const char *needed = program->needed[guard];
        paths[guard] = can_load && needed ? loader_find(program, needed) : NULL;
        for (const char *const *entry = preload_entries(); *entry; entry++)
            if (can_load && !needed && !paths[guard] && guard_named_by(*entry) == guard)
                paths[guard] = find_preload(program, *entry);
        if (paths[guard])
            guards |= 1U << guard;
    }
    return guards;
}

unsigned guards_system_wide(void)
{
    const char *paths[GUARD_COUNT];
    return guards_loaded_by(ordinary_program(), paths);
}
