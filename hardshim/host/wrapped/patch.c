/* Adding the guards to a program's bytes, and taking them out, with patchelf.
 *
 * The result is checked by the dynamic loader that the program names. That must not run any code of
 * the program's, nor be able to change what root then installs:
 *
 * 1. The loader must be root's. It only lists the libraries, and audit libraries are turned off.
 * 2. It runs as nobody, without our terminal, and cannot gain privileges.
 * 3. It gets a copy in memory, which is never read back. No other copy is open at that time.
 */
#include "hardshim/host/wrapped/record.h"
#include "hardshim/host/wrapped/target.h"
#include "hardshim/util/cli.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

const char *wrapped_with(const struct program *program, enum library guard)
{
    const char *name = program->needed[guard];
    return name && *name == '/' ? name : NULL;
}

bool is_wrapped(const struct program *program)
{
    return wrapped_with(program, LIBRARY_RAF) || wrapped_with(program, LIBRARY_RACEGUARD);
}

/* A file in memory, which tools inherit. */
static int copy_of(struct bytes contents)
{
    int copy = memfd_create("program", 0);
    if (copy < 0 || !write_all(copy, contents))
        die("cannot copy the program: %m");
    return copy;
}

static struct program inspect(struct bytes contents, const char *path)
{
    struct program program;
    int copy = copy_of(contents);
    if (!program_inspect(copy, path, &program))
        die("cannot inspect a copy of %s: %m", quoted(path));
    if (program_obstacle(&program))
        die("%s %s", quoted(path), program_obstacle(&program));
    close(copy);
    return program;
}

static struct bytes patchelf(struct bytes contents, const char *option,
                             const char *const libraries[GUARD_COUNT], const char *path)
{
    int copy = copy_of(contents);
    const char *argv[2 * GUARD_COUNT + 3] = {"patchelf"}, **next = argv + 1;
    for (enum library guard = 0; guard < GUARD_COUNT; guard++) {
        if (libraries[guard]) {
            *next++ = option;
            *next++ = libraries[guard];
        }
    }
    if (next == argv + 1)
        die("%s is linked with both guards already, so it needs no wrapping", quoted(path));
    *next = format("/proc/self/fd/%d", copy);
    char *output;
    int status = run_tool(argv, NULL, &output);
    if (status < 0)
        die("cannot run patchelf: %m; install it");
    if (status != 0)
        die("patchelf cannot edit %s: %s; it is unchanged", quoted(path),
            quoted(strsep(&output, "\n")));
    contents = read_all(copy, path);
    close(copy);
    return contents;
}

/* The loader runs the libraries of DT_AUDIT and DT_DEPAUDIT even for a listing. Such a tag is
 * overwritten wherever its bytes occur, as the headers may lie about where the tags are. A false
 * match does no harm to a copy that is never run. */
static void hide_dynamic_tag(int copy, struct bytes contents, ElfW(Addr) tag)
{
    static const ElfW(Addr) harmless = DT_DEBUG;
    const char *end = contents.data + contents.size;
    for (const char *at = contents.data; (at = memmem(at, (size_t)(end - at), &tag, sizeof tag));
         at += sizeof tag)
        if (pwrite(copy, &harmless, sizeof harmless, at - contents.data) != sizeof harmless)
            die("cannot copy the program: %m");
}

/* Returns what ldd would print: on each line a tab, a library's name, a space and where it was
 * found. A library that ordinary users cannot read counts as missing. */
static char *loader_listing(struct bytes contents, const char *path)
{
    const char *loader = inspect(contents, path).interpreter;
    if (*loader != '/')
        die("%s names its loader by a relative path; use 'hardshim enable --system' instead",
            quoted(path));
    require_safe_path(loader, 0);
    int copy = copy_of(contents);
    hide_dynamic_tag(copy, contents, DT_AUDIT);
    hide_dynamic_tag(copy, contents, DT_DEPAUDIT);
    const char *argv[] = {"setpriv",
                          "--reuid=65534",
                          "--regid=65534",
                          "--clear-groups",
                          "--no-new-privs",
                          "setsid",
                          "env",
                          "--chdir=/",
                          "LD_TRACE_LOADED_OBJECTS=1",
                          loader,
                          format("/proc/self/fd/%d", copy),
                          NULL};
    char *output;
    int status = run_tool(argv, NULL, &output);
    if (status < 0)
        die("cannot run setpriv: %m; install util-linux");
    if (status != 0)
        die("a copy of %s does not load (status %d): %s; it is unchanged, so try 'hardshim enable "
            "--system' instead",
            quoted(path), status, quoted(strsep(&output, "\n")));
    close(copy);
    return output;
}

struct bytes patch_add_guards(struct bytes original, const char *path)
{
    struct program before = inspect(original, path);
    const char *added[GUARD_COUNT] = {0};
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (!before.needed[guard])
            require_safe_path(added[guard] = library_preload_path(guard), 0);

    struct bytes patched = patchelf(original, "--add-needed", added, path);
    struct program after = inspect(patched, path);
    const char *listing = loader_listing(patched, path);
    for (enum library guard = 0; guard < GUARD_COUNT; guard++) {
        if (!after.needed[guard])
            die("patchelf did not add the guards to %s; try a newer patchelf", quoted(path));
        /* A guard that "$LIB" has preloaded is listed as "ENTRY => PATH". */
        if (added[guard] && !strstr(listing, format("\t%s (0x", added[guard])) &&
            !strstr(listing, format(" => %s (0x", added[guard])))
            die("ordinary users cannot load %s; make it and its directories readable to all, or "
                "reinstall hardshim",
                quoted(added[guard]));
    }
    for (char *rest = loader_listing(original, path), *line; (line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, " ");
        if (*name == '\t' && !strstr(listing, format("%s ", basename(name + 1))))
            die("the patched copy of %s no longer loads %s; it is unchanged, so try 'hardshim "
                "enable --system' instead",
                quoted(path), quoted(name + 1));
    }
    return patched;
}

struct bytes patch_original(const struct target *target)
{
    if (!is_wrapped(&target->program))
        return target->contents;
    struct bytes original = record_original(NULL, target->contents);
    if (original.data)
        return original;
    say("no original is kept for this version of %s, so the guards are edited out of it; "
        "reinstall it to get the exact bytes back",
        quoted(target->path));
    const char *removed[GUARD_COUNT];
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        removed[guard] = wrapped_with(&target->program, guard);
    original = patchelf(target->contents, "--remove-needed", removed, target->path);
    struct program after = inspect(original, target->path);
    if (is_wrapped(&after))
        die("patchelf did not remove the guards from %s; reinstall it", quoted(target->path));
    loader_listing(original, target->path);
    return original;
}
