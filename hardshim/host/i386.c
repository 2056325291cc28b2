#include "hardshim/host/i386.h"

#include "hardshim/util/cli.h"

#include <libgen.h>
#include <string.h>
#include <unistd.h>

#define X86_64_LOADER "/lib64/ld-linux-x86-64.so.2"

bool is_i386(const struct program *program)
{
    return program->kind == PROGRAM_GLIBC && strcmp(program->interpreter, I386_LOADER) == 0 &&
           i386_libc_directory();
}

static const char *real_directory_of(const char *file)
{
    char *path = realpath(file, NULL);
    return path ? dirname(keep(path)) : NULL;
}

const char *i386_libc_directory(void)
{
    return real_directory_of(I386_LOADER);
}

const char *loader_lib_directory(const char *loader)
{
    const char *directory = real_directory_of(loader);
    if (directory && strncmp(directory, "/usr/", strlen("/usr/")) == 0)
        return directory + strlen("/usr");
    return directory;
}

/* The PREFIX for which "PREFIX/$LIB" is the directory of the 64-bit guard, or NULL. */
static const char *find_prefix(enum library guard)
{
    const char *lib = loader_lib_directory(X86_64_LOADER);
    char *prefix = dirname(format("%s", library_path(guard)));
    if (!lib || strlen(prefix) <= strlen(lib))
        return NULL;
    char *end = prefix + strlen(prefix) - strlen(lib);
    if (strcmp(end, lib) != 0)
        return NULL;
    *end = '\0';
    /* In a shared directory, anyone could supply what a third loader's "$LIB" names. */
    struct stat status;
    if (stat(prefix, &status) != 0 || (status.st_mode & (S_IWGRP | S_IWOTH)))
        return NULL;
    return prefix;
}

static const char *path_for(const char *prefix, const char *lib, enum library guard)
{
    return format("%s%s/%s", prefix, lib, library_file_name(guard));
}

const char *i386_library_path(enum library guard)
{
    const char *lib = loader_lib_directory(I386_LOADER), *prefix = lib ? find_prefix(guard) : NULL;
    if (!prefix)
        return NULL;
    const char *path = path_for(prefix, lib, guard);
    return access(path, F_OK) == 0 ? path : NULL;
}

const char *preload_entry(enum library guard)
{
    const char *path = library_preload_path(guard);
    return i386_library_path(guard) ? path_for(find_prefix(guard), "/$LIB", guard) : path;
}
