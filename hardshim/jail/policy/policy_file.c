#include "hardshim/jail/policy/policy.h"

#include "common/config/reader.h"
#include "common/sys/glob.h"
#include "hardshim/util/cli.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static struct config_reader reader_of(const char *file)
{
    static char text[CONFIG_BUFFER_SIZE];
    FILE *stream = fopen(file, "re");
    size_t size = stream ? fread(text, 1, sizeof text - 1, stream) : 0;
    if (!stream || ferror(stream))
        die("cannot read the policy %s: %m", quoted(file));
    fclose(stream);
    return config_reader_on(text, size);
}

/* Like hardshim.conf, a section may name a program by a link or by the file itself. */
static bool section_names(const char *glob, const char *program)
{
    char real[PATH_MAX];
    return glob_match(glob, program) || (realpath(program, real) && glob_match(glob, real));
}

void policy_read(struct policy *policy, const char *file, const char *program)
{
    struct stat status;
    bool has_place = stat(file, &status) == 0 && S_ISREG(status.st_mode) &&
                     strncmp(file, "/dev/std", strlen("/dev/std")) != 0 &&
                     !path_is_under(file, "/dev/fd");
    const char *base = has_place ? dirname(format("%s", file)) : NULL;
    if (has_place)
        paths_add_with_links(&policy->protected, file);
    struct config_reader reader = reader_of(file);
    bool applies = true;
    for (struct config_line line; config_read(&reader, &line);) {
        if (line.kind == CONFIG_BAD_FILE)
            die("%s: %s", quoted(file), line.cause);
        if (line.kind == CONFIG_SECTION && *line.name != '/' && *line.name != '*')
            line.cause = "expected a program's path, as in [/usr/bin/make]";
        if (line.cause)
            die("%s, line %u: %s", quoted(file), line.number, line.cause);
        if (line.kind == CONFIG_SECTION)
            applies = section_names(line.name, program);
        else
            line.cause = policy_set(applies ? policy : NULL, line.name, line.value, base);
        if (line.cause)
            die("%s, line %u: %s = %s: %s", quoted(file), line.number, quoted(line.name),
                quoted(line.value), line.cause);
    }
}
