#include "hardshim/host/systemd/environment.h"

#include "hardshim/host/systemd/drop_in.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/files.h"

#include <string.h>
#include <unistd.h>

/* Sets `last` to the file's last Environment= line that sets the variable or clears all variables.
 */
static void read_unit_file(const char *path, const char *variable, struct assignment *last)
{
    const char *start = format("%s=", variable);
    for (struct assignment *line = assignments_in(path, "Environment"); line->value; line++) {
        if (!*line->value)
            *last = *line;
        for (const char *word; (word = next_word(&line->value));)
            if (strncmp(word, start, strlen(start)) == 0)
                *last = (struct assignment){format("%s", word + strlen(start)), path, line->place};
    }
}

struct assignment own_assignment(struct unit service, const char *variable)
{
    struct assignment last = {0};
    read_unit_file(unit_property(service, "FragmentPath"), variable, &last);
    for (const char **file = unit_list(service, "DropInPaths"); *file; file++)
        if (strcmp(basename(*file), DROP_IN_NAME) != 0 &&
            strcmp(basename(*file), LATE_LINK_NAME) != 0)
            read_unit_file(*file, variable, &last);
    return last;
}

static bool is_read_after(struct unit service, struct assignment line, const char *drop_in)
{
    return line.value && !unit_has(service, "FragmentPath", line.path) &&
           strcmp(basename(line.path), drop_in) > 0;
}

bool sets_preload_after_us(struct unit service)
{
    return is_read_after(service, own_assignment(service, "LD_PRELOAD"), DROP_IN_NAME);
}

struct assignment deciding_line(struct unit service, const char *variable, const char *our_file)
{
    struct assignment last = own_assignment(service, variable);
    if (our_file && !is_read_after(service, last, our_file))
        last.value = NULL;
    char *rest = format("%s", unit_property(service, "EnvironmentFiles"));
    for (char *pattern; (pattern = strsep(&rest, "\n")) && strrchr(pattern, ' ');) {
        *strrchr(pattern, ' ') = '\0'; /* "(ignore_errors=no)" follows */
        for (char **file = files_matching(pattern); *file; file++) {
            struct stat status;
            if (access(*file, R_OK) != 0)
                say("warning: cannot check %s for %s: %m", quoted(*file), variable);
            else if (stat(*file, &status) == 0 && S_ISREG(status.st_mode))
                for (struct assignment *line = assignments_in(*file, variable); line->value; line++)
                    last = *line;
        }
    }
    return last;
}

bool unsets_preload(struct unit service)
{
    for (const char **word = unit_list(service, "UnsetEnvironment"); *word; word++)
        if (strcmp(*word, "LD_PRELOAD") == 0)
            return true;
    return false;
}
