#include "hardshim/race/runs.h"
#include "hardshim/util/path.h"

#include <unistd.h>

static struct unwatched {
    const char *path, *reason;
    unsigned starts; /* less those in which the library loaded after all */
    struct unwatched *next;
} * first, **end = &first;

static void *by_path;

static void add(const char *key, const char *path, const char *reason)
{
    struct unwatched *entry = table_at(&by_path, key, sizeof(struct unwatched));
    if (!entry->path) {
        *end = entry;
        end = &entry->next;
    }
    entry->path = path;
    entry->reason = reason;
    entry->starts++;
}

/* The loader ignores LD_PRELOAD only if the program gains something. */
const char *unwatched_reason(const struct program *program, uid_t uid, gid_t gid)
{
    const struct stat *status = &program->status;
    if (program->is_go)
        return "is a Go program, whose system calls no preload sees; review it by other means";
    if (program_obstacle(program))
        return program_obstacle(program);
    if (((status->st_mode & S_ISUID) && status->st_uid != uid) ||
        ((status->st_mode & S_ISGID) && (status->st_mode & S_IXGRP) && status->st_gid != gid) ||
        (program->has_capabilities && uid != 0))
        return interned(format("is %s, so the loader ignores LD_PRELOAD for it; test a plain copy",
                               program_privilege(program)));
    return NULL;
}

void unwatched_note_exec(const struct file_call *call)
{
    struct program program;
    const char *name = call->base[0] ? format("%s/%s", call->base, call->path) : call->path;
    if (path_is_under(name, "/proc/self"))
        name = path_moved(name, "/proc/self", format("/proc/%d", call->pid));
    bool is_read = program_resolve(name, &program);
    /* A shell runs a file with no #! line, and the loader itself obeys LD_PRELOAD. */
    if (is_read && (program.kind == PROGRAM_OTHER || program.kind == PROGRAM_LIBRARY))
        return;
    const char *reason = is_read ? unwatched_reason(&program, call->uid, call->gid)
                                 : "is not readable, and did not load the library";
    if (!reason)
        return;
    const struct name *real = real_name(program.path);
    const char *path = real ? real->text : program.path;
    /* It does not help that a Go program loads the library, so no USE_LOAD may find its entry. */
    add(program.is_go ? format("go:%s", path) : path, path, reason);
}

static bool has_our_root(pid_t pid)
{
    struct stat ours, theirs;
    return stat(format("/proc/%d/root", pid), &theirs) != 0 || stat("/", &ours) != 0 ||
           (ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino);
}

void unwatched_note_load(const struct file_call *call)
{
    struct unwatched *entry = table_at(&by_path, call->executable, sizeof(struct unwatched));
    if (!has_our_root(call->pid))
        add(call->executable, call->executable, "runs in a chroot; run hardshim inside that");
    else if (entry->starts)
        entry->starts--;
}

void unwatched_note_missed(const struct missed *missed)
{
    for (size_t i = 0; i < MISSED_NAMES && i < missed->count; i++) {
        const char *path = format("%.*s", (int)sizeof *missed->programs, missed->programs[i]);
        add(path, path,
            "could not load the library or reach hardshim; it may be in a sandbox or chroot, have "
            "unequal real and effective ids, or lack the right to read hardshim's libraries");
    }
}

const char *unwatched_programs(void)
{
    const char *list = NULL, *reason = NULL;
    for (const struct unwatched *entry = first; entry; entry = entry->next) {
        if (!entry->starts)
            continue;
        if (entry->reason == reason)
            list = format("%s. Nor was %s", list, quoted(entry->path));
        else
            list = format("%s%s%s was not watched: it %s", list ? list : "", list ? ". " : "",
                          quoted(entry->path), entry->reason);
        reason = entry->reason;
    }
    return list;
}
