#include "hardshim/host/libraries.h"

#include "common/sys/text.h"
#include "hardshim/util/cli.h"

#include <libgen.h>
#include <string.h>
#include <unistd.h>

static const struct {
    const char *name, *stem, *installed; /* the last is relative to the command's directory */
} libraries[LIBRARY_COUNT] = {
    [LIBRARY_RAF] = {"raf", "libraf", BIN_TO_LIB},
    [LIBRARY_RACEGUARD] = {"raceguard", "libraceguard-lite", BIN_TO_LIB},
    [LIBRARY_DOCTORED] = {"mktemp-doctored", "libmktemp-doctored", BIN_TO_LIB "/hardshim"},
};

const char *library_short_name(enum library library)
{
    return libraries[library].name;
}

const char *library_file_name(enum library library)
{
    return format("%s.so", libraries[library].stem);
}

/* Both places are relative to the command's directory. */
static const char *own_file(const char *built, const char *installed, const char *name,
                            const char *remedy)
{
    char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        die("cannot tell where this command is installed: /proc/self/exe: %m; mount /proc");
    const char *directory = dirname(keep(self));
    bool in_build_tree = access(format("%s/../build.ninja", directory), F_OK) == 0 &&
                         strcmp(strrchr(directory, '/'), "/hardshim") == 0;
    const char *expected = format("%s/%s/%s", directory, in_build_tree ? built : installed, name);
    char *path = realpath(expected, NULL);
    if (!path)
        die("cannot find %s: %m; %s", quoted(expected), remedy);
    return keep(path);
}

const char *library_path(enum library library)
{
    return own_file(format("../%s", libraries[library].stem), libraries[library].installed,
                    library_file_name(library),
                    library == LIBRARY_DOCTORED ? "install the package hardshim-doctored"
                                                : "reinstall hardshim");
}

const char *helper_path(const char *name)
{
    return own_file(".", BIN_TO_LIB "/hardshim", name, "reinstall hardshim");
}

const char *library_preload_path(enum library library)
{
    const char *path = library_path(library);
    if (strpbrk(path, " \t\n:#$"))
        die("the loader cannot preload %s, as its path has a space, ':', '#' or '$'; install "
            "hardshim under another prefix",
            quoted(path));
    return path;
}

unsigned guards_mentioned_in(const char *text)
{
    unsigned guards = 0;
    for (enum library guard = 0; text && guard < GUARD_COUNT; guard++)
        if (strstr(text, library_file_name(guard)))
            guards |= 1U << guard;
    return guards;
}

unsigned parse_guards(const char *option, const char *list)
{
    unsigned guards = 0;
    char *rest = format("%s", list);
    for (const char *word; (word = strsep(&rest, ","));) {
        enum library guard = 0;
        while (guard < GUARD_COUNT && !text_is_word(word, libraries[guard].name))
            guard++;
        if (guard == GUARD_COUNT)
            die("%s: there is no guard %s; choose from raf and raceguard", option, quoted(word));
        guards |= 1U << guard;
    }
    return guards;
}
