#include "hardshim/jail/policy/policy.h"

#include "common/config/reader.h"
#include "common/sys/text.h"

#include <libgen.h>
#include <stdio.h>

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

void policy_read(const char *file, const char *program)
{
    bool has_place = S_ISREG(mode_of(file)) && !matches_glob("/dev/@(std*|fd/*)", file);
    const char *base = has_place ? dirname(format("%s", file)) : NULL;
    if (has_place)
        paths_add_with_links(&policy.protected, file);
    struct config_reader reader = reader_of(file);
    bool applies = true;
    for (struct config_line line; config_read(&reader, &line);) {
        if (line.kind == CONFIG_BAD_FILE)
            die("%s: %s", quoted(file), line.cause);
        if (line.kind == CONFIG_SECTION && *line.name != '/' && *line.name != '*')
            line.cause = "expected a program's path, as in [/usr/bin/make]";
        if (line.cause)
            die("%s, line %u: %s", quoted(file), line.number, line.cause);
        /* As in hardshim.conf, a section may name a program by a link or by the file itself. */
        if (line.kind == CONFIG_SECTION)
            applies = glob_match(line.name, program) || glob_match(line.name, path_real(program));
        else
            line.cause = policy_apply(&(struct setting){line.name, line.value, base, !applies});
        if (line.cause)
            die("%s, line %u: %s = %s: %s", quoted(file), line.number, quoted(line.name),
                quoted(line.value), line.cause);
    }
}
