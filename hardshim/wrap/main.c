/* hardshim wrap: makes a program load the guards itself, as a set-id one ignores LD_PRELOAD. */
#include "hardshim/host/apparmor.h"
#include "hardshim/host/wrapped/record.h"
#include "hardshim/host/wrapped/target.h"
#include "hardshim/util/changes.h"
#include "hardshim/util/cli.h"

#include <stdint.h>
#include <string.h>

static const char help[] =
    "usage: hardshim wrap [OPTION...] PROGRAM...\n"
    "       hardshim wrap [OPTION...] --refresh\n\n"
    "Makes each PROGRAM load both guards, even if it is setuid. 'hardshim unwrap' undoes it.\n\n"
    "  --refresh  wrap again each program that an upgrade has replaced\n"
    "  --dry-run  check everything and change nothing\n"
    "  --json     print the result as JSON\n\n"
    "Exits 0 on success, and 2 if any program failed. The others are still wrapped.\n";

static void report_links(const struct target *target)
{
    const struct stat *status = &target->program.status;
    uintmax_t unnamed = status->st_nlink - 1;
    for (char **link = search_links(target, false); *link; link++, unnamed--)
        say("the hard link %s stays unprotected; run 'hardshim wrap %s', or delete it",
            quoted(*link), shell_word(*link));
    if (unnamed)
        say("hard links to %s in other directories stay unprotected (%ju); find them with 'find "
            "MOUNT-POINT -xdev -inum %ju'",
            quoted(target->path), unnamed, (uintmax_t)status->st_ino);
}

static bool has_our_libraries(const struct program *program)
{
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (wrapped_with(program, guard) &&
            strcmp(program->needed[guard], library_path(guard)) != 0)
            return false;
    return true;
}

static void wrap(const struct target *target)
{
    target_require_replaceable(target);
    struct bytes original = patch_original(target);
    struct bytes wrapped = patch_add_guards(original, target->path);
    apparmor_check_program(target->path, false);
    if (!dry_run) {
        /* A failed attempt leaves its record, and each dpkg run tries again: add no second one. */
        if (!record_original(target->path, wrapped).data)
            record_add(target->path, original, wrapped);
        target_replace(target, wrapped);
    }
    report_change("%s %s", dry_run ? "would wrap" : "wrapped", quoted(target->path));
    records_drop(target->path, &wrapped);
    if (!is_wrapped(&target->program))
        report_links(target);
    if (target->program.is_go)
        say("%s is a Go program: its own system calls bypass the guards", quoted(target->path));
}

/* Returns false if the program is wrapped and recorded already. AppArmor is checked even then, as
 * an upgrade may have added a profile. */
static bool wrap_unless_recorded(const struct target *target)
{
    if (!record_original(target->path, target->contents).data) {
        wrap(target);
        return true;
    }
    records_drop(target->path, &target->contents);
    apparmor_check_program(target->path, true);
    return false;
}

static void wrap_named(const char *name)
{
    struct target target = target_open(target_path(name));
    if (!has_our_libraries(&target.program))
        wrap(&target);
    else if (!wrap_unless_recorded(&target))
        report("%s is already wrapped", quoted(target.path));
}

static void refresh(const char *path)
{
    if (is_gone(path)) {
        say("%s is gone; it will be wrapped if it returns, unless you 'hardshim unwrap' it",
            quoted(path));
        return;
    }
    struct target target = target_open(path);
    wrap_unless_recorded(&target);
    /* The upgrade moved the program and left a link. */
    if (strcmp(path, target.path) != 0)
        records_drop(path, NULL);
}

int wrap_main(int argc, char **argv)
{
    static const struct option known[] = {{"refresh", no_argument, NULL, 'r'}, COMMON_OPTIONS};
    bool refreshes = false;
    while (next_option(argc, argv, known, help) != -1)
        refreshes = true;
    if (refreshes == (optind < argc))
        die_of_usage("give either programs or --refresh");
    records_lock(!refreshes && !dry_run);
    if (refreshes)
        return attempt_each(refresh, wrap_recorded_programs());
    return attempt_each(wrap_named, argv + optind);
}
