/* hardshim wrap: makes a program load the guards itself, which a set-id program cannot be told to.
 */
#include "hardshim/host/apparmor.h"
#include "hardshim/host/wrapped/command.h"
#include "hardshim/host/wrapped/patch.h"
#include "hardshim/host/wrapped/record.h"
#include "hardshim/host/wrapped/search.h"
#include "hardshim/util/cli.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

static const char help[] =
    "usage: hardshim wrap [--dry-run] PROGRAM\n"
    "       hardshim wrap [--dry-run] --refresh\n\n"
    "Makes PROGRAM load both guards, even if it is setuid. 'hardshim unwrap' undoes it.\n\n"
    "  --dry-run  check everything and change nothing\n"
    "  --refresh  wrap again each program that an upgrade has replaced\n\n"
    "Exits 0 on success, 2 on an error.\n";

static void report_links(const struct target *target)
{
    const struct stat *status = &target->program.status;
    uintmax_t unnamed = status->st_nlink - 1;
    for (char **link = search_links(target, false); *link; link++, unnamed--)
        say("the hard link %s stays unprotected; wrap it too, or delete it", quoted(*link));
    if (unnamed)
        say("hard links to %s in other directories stay unprotected (%ju); find them with 'find "
            "MOUNT-POINT -xdev -inum %ju'",
            quoted(target->path), unnamed, (uintmax_t)status->st_ino);
}

static bool has_our_libraries(const struct program *program)
{
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (is_wrapped_with(program, guard) &&
            strcmp(program->needed[guard], library_path(guard)) != 0)
            return false;
    return true;
}

static void tidy(const struct target *target, struct image wrapped)
{
    if (wrap_dry_run)
        return;
    target_sweep(target);
    records_drop(target->path, &wrapped);
}

static void wrap(const struct target *target)
{
    target_require_replaceable(target);
    struct image original = patch_original(target);
    struct image wrapped = patch_add_guards(original, target->path);
    apparmor_check_program(target->path, false);
    if (!wrap_dry_run) {
        /* An attempt that failed has left one, and every dpkg run makes another attempt. */
        if (!record_exists(target->path, wrapped))
            record_add(target->path, original, wrapped);
        target_replace(target, wrapped);
    }
    tidy(target, wrapped);
    printf("%s %s\n", wrap_dry_run ? "would wrap" : "wrapped", quoted(target->path));
    if (!is_wrapped(&target->program))
        report_links(target);
    if (target->program.is_go)
        say("%s is a Go program: its own system calls bypass the guards", quoted(target->path));
}

/* An upgrade may have brought the program a profile. */
static void leave_wrapped(const struct target *target)
{
    tidy(target, target->image);
    apparmor_check_program(target->path, true);
}

static void wrap_named(const char *path)
{
    struct target target = target_open(path);
    if (record_exists(target.path, target.image) && has_our_libraries(&target.program)) {
        leave_wrapped(&target);
        printf("%s is already wrapped\n", quoted(target.path));
    } else {
        wrap(&target);
    }
}

static void refresh(const char *path)
{
    if (is_gone(path)) {
        say("%s is gone; it will be wrapped if it returns, unless you 'hardshim unwrap' it",
            quoted(path));
        return;
    }
    struct target target = target_open(path);
    if (record_exists(target.path, target.image))
        leave_wrapped(&target);
    else
        wrap(&target);
    /* The upgrade moved the program and left a link. */
    if (!wrap_dry_run && strcmp(path, target.path) != 0)
        records_drop(path, NULL);
}

int wrap_main(int argc, char **argv)
{
    const char *path = wrap_parse(argc, argv, "refresh", help);
    records_lock(path && !wrap_dry_run);
    if (path) {
        wrap_named(path);
        return 0;
    }
    bool succeeded = true;
    for (char **recorded = wrap_recorded_programs(); *recorded; recorded++)
        succeeded &= wrap_attempt(refresh, *recorded);
    return succeeded ? 0 : failure_status;
}
