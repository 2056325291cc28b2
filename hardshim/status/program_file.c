/* Judges a program file: would it be guarded, however it is started? */
#include "hardshim/host/i386.h"
#include "hardshim/status/modes.h"
#include "hardshim/status/subjects.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* The system's loader lists the libraries, so that nothing of the program's choosing is run. */
static char *list_libraries(const struct program *program)
{
    const char *path = program->path;
    struct program self;
    char *output = NULL, *real = realpath(path, NULL);
    if (!real || !program_resolve("/proc/self/exe", &self))
        die("cannot ask the loader about %s: %m; is /proc mounted?", quoted(path));
    const char *argv[] = {is_i386(program) ? I386_LOADER : self.interpreter, keep(real), NULL};
    if (run_tool(argv, "LD_TRACE_LOADED_OBJECTS=1", &output) != 0)
        die("the loader cannot load %s: %s; repair or reinstall it", quoted(path),
            quoted(output ? strsep(&output, "\n") : ""));
    return output;
}

/* For a privileged program, the loader preloads by bare name only a library that is setuid. */
static bool is_refused(const struct program *program, enum library guard, const char *path)
{
    struct stat status;
    return program_privilege(program) && !program->needed[guard] &&
           (stat(path, &status) != 0 || !(status.st_mode & S_ISUID));
}

/* A library that is found has the line "\tNAME => PATH (0xADDRESS)" or "\tPATH (0xADDRESS)". */
void guards_loaded_by(const struct program *program, const char *paths[GUARD_COUNT])
{
    for (char *rest = list_libraries(program), *line; (line = strsep(&rest, "\n"));) {
        char *address = strstr(line, " (0x"), *arrow = strstr(line, " => ");
        if (*line != '\t' || !address)
            continue;
        *address = '\0';
        const char *path = arrow ? arrow + strlen(" => ") : line + 1;
        bool by_bare_name = arrow && !memchr(line, '/', (size_t)(arrow - line));
        for (enum library guard = 0; guard < GUARD_COUNT; guard++)
            if (strcmp(basename(path), library_file_name(guard)) == 0 &&
                !(by_bare_name && is_refused(program, guard, path)))
                paths[guard] = path;
    }
}

static const char *guard_state(bool is_needed, bool is_loaded)
{
    if (is_needed)
        return is_loaded ? "wrapped" : "broken";
    return is_loaded ? "system" : "absent";
}

static unsigned describe_guards(struct report *report, const struct program *program)
{
    const char *paths[GUARD_COUNT] = {0};
    unsigned present = 0;
    if (is_i386(program) || !program_obstacle(program))
        guards_loaded_by(program, paths);
    char *real = realpath(program->path, NULL);
    struct modes modes = modes_configured(real);
    free(real);
    json_t *guards = report_field(report, "guards", json_object());
    for (enum library guard = 0; guard < GUARD_COUNT; guard++) {
        const char *needed = program->needed[guard], *path = paths[guard];
        const char *state = guard_state(needed != NULL, path != NULL);
        json_t *object = json_pack("{ss so}", "state", state, "path", json_text(path));
        modes_describe(object, guard, path ? &modes : &(struct modes){0});
        json_object_set_new(guards, library_short_name(guard), object);
        const char *line = format("%s: %s", library_short_name(guard), state);
        if (path) {
            line = format("%s %s, mode %s", line, quoted(path), mode_name(guard, &modes));
            modes_judge(report, quoted(program->path), guard, &modes);
            present |= 1U << guard;
        }
        report_line(report, line);
        if (needed && !path)
            report_problem(report, VERDICT_FAIL,
                           format("%s cannot start without %s; reinstall hardshim, or use "
                                  "'hardshim unwrap'",
                                  quoted(program->path), quoted(needed)));
    }
    return present;
}

void status_of_program(struct report *report, const char *path)
{
    struct program program;
    if (!program_resolve(path, &program))
        die("cannot read %s: %m; check the name, or try as root", quoted(program.path));
    const char *name = quoted(program.path), *privilege = program_privilege(&program);
    if (program.kind == PROGRAM_OTHER || program.kind == PROGRAM_LIBRARY)
        die("%s %s", name, program_obstacle(&program));
    report_subject(report, "program", path);
    report_field(report, "program", json_text(program.path));
    report_field(report, "privilege", json_text(privilege));
    report_field(report, "stack_protector", json_boolean(program.has_stack_protector));
    report_field(report, "go", json_boolean(program.is_go));
    report_line(report, format("program: %s%s", name, privilege ? format(" (%s)", privilege) : ""));
    report_line(report, format("stack protector: %s", program.has_stack_protector ? "yes" : "no"));
    if (program.is_go)
        report_line(report, "warning: the guards do not see a Go program's own system calls");

    const char *shortfall = report_shortfall(report, describe_guards(report, &program));
    const char *remedy = "use 'hardshim wrap' or 'hardshim enable --system'";
    if (is_i386(&program))
        remedy = "it is a 32-bit program, so " I386_REMEDY ", then use 'hardshim enable --system'";
    if (!is_i386(&program) && program_obstacle(&program))
        report_problem(report, VERDICT_FAIL, format("%s %s", name, program_obstacle(&program)));
    else if (shortfall)
        report_problem(report, VERDICT_FAIL, format("%s %s; %s", name, shortfall, remedy));
}

unsigned guards_system_wide(void)
{
    static bool is_known;
    static unsigned guards;
    struct program self;
    const char *loaded[GUARD_COUNT] = {0};
    if (!is_known && program_resolve(format("/proc/%d/exe", getpid()), &self))
        guards_loaded_by(&self, loaded);
    is_known = true;
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        if (loaded[guard])
            guards |= 1U << guard;
    return guards;
}
