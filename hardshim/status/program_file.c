/* Judges a program file: would it be guarded, however it is started? */
#include "hardshim/host/i386.h"
#include "hardshim/status/status.h"
#include "hardshim/util/path.h"

static json_t *describe_guard(const struct program *program, enum library guard, struct modes modes)
{
    const char *needed = program->needed[guard], *path = loaded_guard_path(program, guard);
    const char *state = needed ? "broken" : "absent", *details = "";
    if (path) {
        state = needed ? "wrapped" : "system";
        details = format(" %s, mode %s", quoted(path), mode_name(guard, &modes));
    } else if (needed) {
        report_finding(FAILURE, "%s cannot start without %s; run: hardshim wrap %s",
                       quoted(program->path), quoted(needed), shell_word(program->path));
    }
    report_line("%s: %s%s", library_short_name(guard), state, details);
    return guard_as_json(guard, state, path, path ? &modes : &(struct modes){0});
}

void status_of_program(const char *path)
{
    struct program program;
    if (!program_resolve(path, &program))
        die("cannot read %s: %m; check the name, or try as root", quoted(program.path));
    const char *name = quoted(program.path), *privilege = program_privilege(&program);
    if (program.kind == PROGRAM_OTHER || program.kind == PROGRAM_LIBRARY)
        die("%s %s", name, program_obstacle(&program));
    report_begin("program", path);
    report_field("program", json_text(program.path));
    report_field("privilege", json_text(privilege));
    report_field("stack_protector", json_boolean(program.has_stack_protector));
    report_field("go", json_boolean(program.is_go));
    report_line("program: %s%s", name, privilege ? format(" (%s)", privilege) : "");
    report_line("stack protector: %s", program.has_stack_protector ? "yes" : "no");
    if (program.is_go)
        report_finding(WARNING, "the guards do not see a Go program's own system calls");

    unsigned present = guards_loaded_by(&program);
    struct modes modes = judge_settings(path_real(program.path), (struct mode){0}, present);
    if (present && !uses_system_loader(&program))
        report_finding(
            UNKNOWN,
            "%s brings its own loader, %s, which may not load the guards; start it, and name "
            "its PID",
            name, quoted(program.interpreter));
    json_t *guards = report_field("guards", json_object());
    for (enum library guard = 0; guard < GUARD_COUNT; guard++)
        json_object_set_new(guards, library_short_name(guard),
                            describe_guard(&program, guard, modes));

    const char *missing = missing_guards(status_options.required, present);
    const char *remedy = format("run: hardshim wrap %s", shell_word(program.path));
    if (is_i386(&program))
        remedy = "it is a 32-bit program, so " I386_REMEDY ", then run: hardshim enable --system";
    if (!is_i386(&program) && program_obstacle(&program))
        report_finding(FAILURE, "%s %s", name, program_obstacle(&program));
    else if (missing)
        report_finding(FAILURE, "%s %s; %s", name, missing, remedy);
}
