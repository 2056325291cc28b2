#include "hardshim/host/wrapped/patch.h"

#include "hardshim/host/wrapped/record.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/safe_path.h"

#include <link.h>
#include <string.h>
#include <unistd.h>

bool is_wrapped_with(const struct program *program, enum library guard)
{
    return program->needed[guard] && *program->needed[guard] == '/';
}

bool is_wrapped(const struct program *program)
{
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (is_wrapped_with(program, guard))
            return true;
    return false;
}

static struct program inspect(struct image image, const char *path)
{
    struct program program;
    if (!program_inspect(image.fd, path, &program))
        die("cannot inspect a copy of %s: %m", quoted(path));
    if (program_obstacle(&program))
        die("%s %s", quoted(path), program_obstacle(&program));
    return program;
}

static const char *first_line(const char *text)
{
    return quoted(format("%.*s", (int)strcspn(text, "\n"), text));
}

static struct image patchelf(struct image image, const char *option,
                             const char *const libraries[GUARD_COUNT], const char *path)
{
    int draft = image_draft(image.fd, path);
    const char *argv[2 * GUARD_COUNT + 3] = {"patchelf"}, **next = argv + 1;
    for (enum library guard = 0; guard < GUARD_COUNT; guard++) {
        if (libraries[guard]) {
            *next++ = option;
            *next++ = libraries[guard];
        }
    }
    if (next == argv + 1)
        die("%s is linked with both guards already, so it needs no wrapping", quoted(path));
    *next = format("/proc/self/fd/%d", draft);
    char *output;
    int status = run_tool(argv, NULL, &output);
    if (status < 0)
        die("cannot run patchelf: %m; install it");
    if (status != 0)
        die("patchelf cannot edit %s: %s; it is unchanged", quoted(path), first_line(output));
    return image_seal(draft);
}

/* A copy without DT_AUDIT and DT_DEPAUDIT, whose libraries the loader runs even for a listing. */
static struct image without_auditors(struct image image, const char *path)
{
    static const ElfW(Dyn) harmless = {.d_tag = DT_DEBUG};
    int draft = image_draft(image.fd, path);
    ElfW(Ehdr) head = {0};
    ElfW(Phdr) segment;
    ElfW(Dyn) entry;
    bool sound = pread(draft, &head, sizeof head, 0) > 0;
    for (size_t i = 0; sound && i < head.e_phnum; i++) {
        sound =
            pread(draft, &segment, sizeof segment, (off_t)(head.e_phoff + i * sizeof segment)) > 0;
        for (off_t at = (off_t)segment.p_offset;
             sound && segment.p_type == PT_DYNAMIC && pread(draft, &entry, sizeof entry, at) > 0 &&
             entry.d_tag;
             at += sizeof entry)
            if (entry.d_tag == DT_AUDIT || entry.d_tag == DT_DEPAUDIT)
                sound = pwrite(draft, &harmless, sizeof harmless, at) > 0;
    }
    if (!sound)
        die("%s has damaged ELF headers; reinstall it", quoted(path));
    return image_seal(draft);
}

/* The loader maps the program and its libraries, lists them and stops. The program names that
 * loader, so it runs as nobody and away from our terminal. A library that ordinary users cannot
 * read therefore counts as missing. */
static char *loader_listing(struct image image, const char *path)
{
    const char *loader = inspect(image, path).interpreter;
    require_safe_path(loader, 0);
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
                          format("/proc/self/fd/%d", without_auditors(image, path).fd),
                          NULL};
    char *output;
    int status = run_tool(argv, NULL, &output);
    if (status < 0)
        die("cannot run setpriv: %m; install util-linux");
    if (status != 0)
        die("a copy of %s does not load (status %d): %s; it is unchanged, so try 'hardshim enable "
            "--system' instead",
            quoted(path), status, first_line(output));
    return output;
}

/* Lines are a tab, a name, and then a space and where it was found. */
static void require_same_libraries(char *before, const char *after, const char *path)
{
    for (char *line; (line = strsep(&before, "\n"));) {
        const char *name = strsep(&line, " ");
        if (*name == '\t' && !strstr(after, format("%s ", basename(name + 1))))
            die("the patched copy of %s no longer loads %s; it is unchanged, so try 'hardshim "
                "enable --system' instead",
                quoted(path), quoted(name + 1));
    }
}

struct image patch_add_guards(struct image original, const char *path)
{
    struct program before = inspect(original, path);
    const char *added[GUARD_COUNT] = {0};
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (!before.needed[guard])
            require_safe_path(added[guard] = library_preload_path(guard), 0);

    struct image patched = patchelf(original, "--add-needed", added, path);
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
    require_same_libraries(loader_listing(original, path), listing, path);
    return patched;
}

struct image patch_original(const struct target *target)
{
    struct image original = target->image;
    if (!is_wrapped(&target->program) || record_find_original(target->image, &original))
        return original;
    say("no original is kept for this version of %s, so the guards are edited out of it; "
        "reinstall it to get the exact bytes back",
        quoted(target->path));
    const char *removed[GUARD_COUNT] = {0};
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (is_wrapped_with(&target->program, guard))
            removed[guard] = target->program.needed[guard];
    original = patchelf(target->image, "--remove-needed", removed, target->path);
    struct program after = inspect(original, target->path);
    if (is_wrapped(&after))
        die("patchelf did not remove the guards from %s; reinstall it", quoted(target->path));
    loader_listing(original, target->path);
    return original;
}
