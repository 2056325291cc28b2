/* What a program file is, and whether a preload can reach it. The file may be hostile, so it is
 * only read: neither it, nor a loader or library that it names, is ever run. */
#pragma once

#include "hardshim/host/libraries.h"

#include <sys/stat.h>

#define SNAP_OBSTACLE "is a snap, which cannot load the guards; install the program from a package"

enum program_kind {
    PROGRAM_OTHER, /* neither ELF nor a script */
    PROGRAM_SCRIPT,
    PROGRAM_STATIC,
    PROGRAM_GLIBC,
    PROGRAM_MUSL,
    PROGRAM_OTHER_LOADER,
    PROGRAM_LIBRARY, /* or another ELF file that is no program */
};

struct program {
    const char *path;
    enum program_kind kind;
    struct stat status;
    bool has_capabilities;
    const char *interpreter; /* the loader, or the first word after #! */
    const char *argument;    /* the rest of a #! line, or NULL */

    bool native;           /* for the processor and word size that our libraries were built for */
    unsigned architecture; /* the same in any two files that can share a process */
    bool is_truncated;
    bool is_go;
    bool starts_snap; /* it is a link such as /snap/bin/NAME */
    bool has_stack_protector;
    const char *needed[GUARD_COUNT]; /* how DT_NEEDED names each guard, or NULL */
    unsigned needed_guards;          /* the set of those that it names */
    const char *run_path;            /* DT_RUNPATH, or else DT_RPATH, or NULL */
};

/* Inspects an open file; `path` is only remembered. Returns false, with errno, if it cannot. */
bool program_inspect(int fd, const char *path, struct program *program);

/* The same by name. `status` is set if the file exists. Only a regular file is opened. */
bool program_read(const char *path, struct program *program);

/* Finds a command as execvp would. Returns NULL, with errno, if there is none. */
const char *program_find(const char *command);

/* PROGRAM in "#!/usr/bin/env [-S] [NAME=VALUE...] PROGRAM", or NULL. */
const char *program_sought_by_env(const struct program *script);

/* Inspects what really runs when `path` is executed, following #! lines and `env`. Returns false,
 * with errno and `program->path`, if a file cannot be read. */
bool program_resolve(const char *path, struct program *program);

/* Why no preload or added library can ever reach this program, with the remedy; or NULL. Being
 * set-id is not such a reason. */
const char *program_obstacle(const struct program *program);

/* "setuid", "setgid" or "given file capabilities" if it is; otherwise NULL. */
const char *program_privilege(const struct program *program);
