/* Judges a program file: would it be guarded, however it is started? */
#include "hardshim/host/i386.h"
#include "hardshim/status/loader.h"
#include "hardshim/status/settings.h"
#include "hardshim/status/subjects.h"

static const char *guard_state(bool is_needed, bool is_loaded)
{
    if (is_needed)
        return is_loaded ? "wrapped" : "broken";
    return is_loaded ? "system" : "absent";
}

static unsigned describe_guards(struct report *report, const struct program *program)
{
    const char *paths[GUARD_COUNT], *name = quoted(program->path);
    unsigned present = guards_loaded_by(program, paths);
    char *real = realpath(program->path, NULL);
    struct program_settings settings =
        settings_for(config_settings(""), real ? keep(real) : program->path, (struct mode){0});
    judge_settings(report, &settings, present);
    if (present && !uses_system_loader(program))
        report_problem(report, VERDICT_UNKNOWN,
                       format("%s brings its own loader, %s, which may not load the guards; start "
                              "it, and name its PID",
                              name, quoted(program->interpreter)));
    json_t *guards = report_field(report, "guards", json_object());
    for (enum library guard = 0; guard < GUARD_COUNT; guard++) {
        const char *needed = program->needed[guard], *path = paths[guard];
        const char *state = guard_state(needed != NULL, path != NULL);
        json_t *object = json_pack("{ss so}", "state", state, "path", json_text(path));
        describe_modes(object, guard, path ? &settings.modes : &(struct modes){0});
        json_object_set_new(guards, library_short_name(guard), object);
        const char *line = format("%s: %s", library_short_name(guard), state);
        if (path)
            line = format("%s %s, mode %s", line, quoted(path), mode_name(guard, &settings.modes));
        report_line(report, line);
        if (needed && !path)
            report_problem(report, VERDICT_FAIL,
                           format("%s cannot start without %s; run: hardshim wrap %s", name,
                                  quoted(needed), shell_word(program->path)));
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
        report_warning(report, "the guards do not see a Go program's own system calls");

    const char *missing = missing_guards(report->required, describe_guards(report, &program));
    const char *remedy = format("run: hardshim wrap %s", shell_word(program.path));
    if (is_i386(&program))
        remedy = "it is a 32-bit program, so " I386_REMEDY ", then run: hardshim enable --system";
    if (!is_i386(&program) && program_obstacle(&program))
        report_problem(report, VERDICT_FAIL, format("%s %s", name, program_obstacle(&program)));
    else if (missing)
        report_problem(report, VERDICT_FAIL, format("%s %s; %s", name, missing, remedy));
}
