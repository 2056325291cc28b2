#include "hardshim/status/modes.h"

#include "hardshim/status/memory.h"

#include <string.h>

#define LARGEST_SEARCH (256UL * 1024)

void modes_read(pid_t thread, uintptr_t begin, uintptr_t end, struct modes *modes)
{
    size_t size = end - begin;
    if (size > LARGEST_SEARCH || size < sizeof *modes)
        return;
    char *pages = allocated(malloc(size));
    struct modes found = {0};
    if (read_memory(thread, begin, pages, size)) {
        const char *mark = memmem(pages, size - sizeof found, MODES_MARK, sizeof found.mark);
        if (mark)
            memcpy(&found, mark, sizeof found);
    }
    free(pages);
    if (found.is_known && found.raf_scan <= RAF_SCAN_OFF && found.raceguard_mode <= RACEGUARD_OFF)
        *modes = found;
}

static void apply(const struct config_value *value, void *settings)
{
    settings_apply_mode(settings, value);
}

struct modes modes_configured(const char *program)
{
    struct settings settings = {0};
    struct modes modes = {0};
    config_files_read(program ? program : "", apply, &settings);
    modes_from(&settings, &modes);
    return modes;
}

const char *mode_name(enum library guard, const struct modes *modes)
{
    if (!modes->is_known)
        return NULL;
    if (guard == LIBRARY_RAF)
        return config_word(KEY_SCAN, modes->raf_scan);
    return config_word(KEY_MODE, modes->raceguard_mode);
}

const char *level_name(const struct modes *modes)
{
    if (!modes->is_known)
        return NULL;
    return config_word(KEY_LEVEL, modes->raceguard_level != LEVEL_STANDARD);
}

void modes_describe(json_t *object, enum library guard, const struct modes *modes)
{
    json_object_set_new(object, "mode", json_text(mode_name(guard, modes)));
    if (guard == LIBRARY_RACEGUARD)
        json_object_set_new(object, "level", json_text(level_name(modes)));
}

void modes_judge(struct report *report, const char *who, enum library guard,
                 const struct modes *modes)
{
    const char *mode = mode_name(guard, modes), *name = library_short_name(guard);
    if (report->required && !(report->required & 1U << guard))
        return;
    if (!mode && report->enforcing)
        report_problem(report, VERDICT_UNKNOWN,
                       format("cannot read the mode of %s in %s; try as root, with ptrace allowed",
                              name, who));
    else if (mode && strcmp(mode, "off") == 0)
        report_problem(report, VERDICT_FAIL,
                       format("%s has %s turned off; change the setting, then restart", who, name));
    else if (mode && strcmp(mode, "audit") == 0 && report->enforcing)
        report_problem(report, VERDICT_FAIL,
                       format("%s only audits; run 'hardshim enable' without --audit, or change "
                              "the setting, then restart",
                              who));
    else if (guard == LIBRARY_RACEGUARD && modes->has_lax_rule && report->enforcing)
        report_problem(report, VERDICT_FAIL,
                       format("%s has a rule that a raceguard.rule line keeps from refusing", who));
}
