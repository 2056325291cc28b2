#include "hardshim/enable/variables.h"

#include "hardshim/host/libraries.h"
#include "hardshim/host/preload.h"
#include "hardshim/host/systemd/drop_in.h"
#include "hardshim/host/systemd/service.h"
#include "hardshim/host/systemd/syntax.h"
#include "hardshim/util/cli.h"

#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The last Environment= line, other than ours, that sets the variable or clears all of them. */
static struct assignment own_assignment(struct unit service, const char *variable)
{
    struct assignment last = {0};
    const char *start = format("%s=", variable);
    for (const char **file = service_files(service); *file; file++) {
        if (!strcmp(basename(*file), DROP_IN_NAME) || !strcmp(basename(*file), LATE_LINK_NAME))
            continue;
        for (struct assignment *line = assignments_in(*file, "Environment"); line->value; line++) {
            if (!*line->value)
                last = *line;
            for (const char *word; (word = next_word(&line->value));)
                if (strncmp(word, start, strlen(start)) == 0)
                    last =
                        (struct assignment){format("%s", word + strlen(start)), *file, line->place};
        }
    }
    return last;
}

static bool is_read_after(struct unit service, struct assignment line, const char *drop_in)
{
    return line.value && !unit_has(service, "FragmentPath", line.path) &&
           strcmp(basename(line.path), drop_in) > 0;
}

const char *own_preload(struct unit service)
{
    const char *value = own_assignment(service, "LD_PRELOAD").value, *kept = "";
    if ((!value || !*value) && systemd_answers()) /* from DefaultEnvironment= */
        value = unit_variable(systemd_manager(), "LD_PRELOAD");
    char *rest = format("%s", value ? value : "");
    for (const char *entry; (entry = strsep(&rest, " :"));)
        if (*entry && !names_a_guard(entry))
            kept = format("%s%s ", kept, entry);
    return kept;
}

bool sets_preload_after_us(struct unit service)
{
    return is_read_after(service, own_assignment(service, "LD_PRELOAD"), DROP_IN_NAME);
}

/* The last line of an EnvironmentFile= that sets the variable. It overrides any Environment=. */
static struct assignment environment_file_assignment(struct unit service, const char *variable)
{
    struct assignment last = {0};
    struct stat status;
    char *rest = format("%s", unit_property(service, "EnvironmentFiles"));
    for (char *pattern; (pattern = strsep(&rest, "\n")) && strrchr(pattern, ' ');) {
        glob_t files = {0};
        *strrchr(pattern, ' ') = '\0'; /* "(ignore_errors=no)" follows */
        glob(pattern, GLOB_NOESCAPE, NULL, &files);
        for (size_t i = 0; i < files.gl_pathc; i++) {
            const char *path = format("%s", files.gl_pathv[i]);
            if (access(path, R_OK) != 0)
                say("warning: cannot check %s for %s: %m", quoted(path), variable);
            else if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
                for (struct assignment *line = assignments_in(path, variable); line->value; line++)
                    last = *line;
        }
        globfree(&files);
    }
    return last;
}

/* The line that has the last word on a variable, unless that is ours. `our_file` is NULL if our
 * drop-in does not set it. */
static struct assignment deciding_line(struct unit service, const char *variable,
                                       const char *our_file)
{
    struct assignment line = environment_file_assignment(service, variable);
    if (line.value)
        return line;
    line = own_assignment(service, variable);
    return !our_file || is_read_after(service, line, our_file) ? line : (struct assignment){0};
}

void warn_of_overriding_lines(struct unit service, unsigned guards, struct mode mode,
                              bool with_late_link)
{
    const char *ours = with_late_link ? LATE_LINK_NAME : DROP_IN_NAME;
    struct assignment line = deciding_line(service, "LD_PRELOAD", ours);
    for (enum library guard = 0; line.value && guard < GUARD_COUNT; guard++)
        if ((guards & 1U << guard) && !strstr(line.value, library_file_name(guard)))
            say("warning: %s overrides LD_PRELOAD, so %s will run without a guard; add %s there",
                line.place, service.name, quoted(library_path(guard)));
    for (const char **word = unit_list(service, "UnsetEnvironment"); *word; word++)
        if (strcmp(*word, "LD_PRELOAD") == 0)
            say("warning: UnsetEnvironment= unsets LD_PRELOAD, so %s will run unguarded; change "
                "that with 'systemctl edit %s', or run 'hardshim enable --system'",
                service.name, shell_word(service.name));
    if (!(guards & 1U << LIBRARY_RACEGUARD))
        return;
    line = deciding_line(service, "RACEGUARD_MODE", mode.audit ? ours : NULL);
    if (line.value &&
        (mode.audit != !!strcasestr(line.value, "audit") || strcasestr(line.value, "off")))
        say("warning: %s overrides RACEGUARD_MODE for %s; remove that line", line.place,
            service.name);
    line = deciding_line(service, "RACEGUARD_LEVEL", ours);
    if (line.value && mode.hardened && !strcasestr(line.value, "hardened"))
        say("warning: %s overrides RACEGUARD_LEVEL for %s; remove that line", line.place,
            service.name);
}
