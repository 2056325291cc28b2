#include "hardshim/host/apparmor.h"

#include "common/config/file.h"
#include "hardshim/host/apparmor_policy.h"
#include "hardshim/host/libraries.h"
#include "hardshim/host/program.h"
#include "hardshim/host/system_mode.h"
#include "hardshim/util/cli.h"

#include <glob.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define NAMES_SHOWN 8

/* How the guards get into a program, and so which files it has to reach. */
struct plan {
    unsigned guards;
    bool is_wrapped, is_system_wide, adds_settings;
};

/* In order of harm. The loader skips a preload that it cannot map, but not a needed library. */
enum harm { HARM_NONE, HARM_NO_SETTINGS, HARM_UNGUARDED, HARM_NO_START };

static const char *const consequences[] = {
    [HARM_NO_SETTINGS] = "cannot read the config files, so no mode or exception in them applies",
    [HARM_UNGUARDED] = "cannot load the guards, and runs without them",
    [HARM_NO_START] = "does not start with the guards",
};

static enum ruling ruling_on_guards(struct profile profile, struct plan plan)
{
    enum ruling worst = RULING_ALLOW;
    if (plan.is_system_wide)
        worst = policy_ruling(profile, "/etc/ld.so.preload", MAY_READ);
    for (enum library guard = 0; guard < GUARD_COUNT && worst == RULING_ALLOW; guard++)
        if (plan.guards & 1U << guard)
            worst = policy_ruling(profile, library_path(guard), MAY_READ | MAY_MAP);
    return worst;
}

static enum ruling ruling_on_settings(struct profile profile, struct plan plan)
{
    enum ruling worst = RULING_ALLOW;
    glob_t files = {0};
    int even_if_missing = plan.adds_settings ? GLOB_NOCHECK : 0;
    glob(CONFIG_PATH, 0, NULL, &files);
    glob(CONFIG_DIRECTORY "/*.conf", GLOB_APPEND, NULL, &files);
    glob(MODE_FILE, GLOB_APPEND | even_if_missing, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        enum ruling ruling = policy_ruling(profile, files.gl_pathv[i], MAY_READ);
        worst = MAX(worst, ruling);
    }
    globfree(&files);
    if (!plan.adds_settings && access(CONFIG_DIRECTORY, F_OK) != 0)
        return worst;
    enum ruling listing = policy_ruling(profile, CONFIG_DIRECTORY "/", MAY_READ);
    return MAX(worst, listing);
}

static enum harm harm_under(struct profile profile, struct plan plan)
{
    enum ruling guards = ruling_on_guards(profile, plan);
    if (guards == RULING_DENY && !plan.is_wrapped)
        return HARM_UNGUARDED;
    if (guards != RULING_ALLOW)
        return HARM_NO_START;
    enum ruling settings = ruling_on_settings(profile, plan);
    if (settings == RULING_KILL)
        return HARM_NO_START;
    return settings == RULING_DENY ? HARM_NO_SETTINGS : HARM_NONE;
}

static void report_harm(const char *profiles, const char *subject, enum harm harm, bool may_refuse)
{
    if (harm == HARM_NONE)
        return;
    const char *message = format(
        "under AppArmor's %s, %s %s; copy %s to /etc/apparmor.d/abstractions/base.d/hardshim "
        "and run 'systemctl reload apparmor', or include that file in the profile",
        profiles, subject, consequences[harm], quoted(ABSTRACTION));
    if (harm == HARM_NO_START && may_refuse)
        die("nothing was changed: %s", message);
    say("warning: %s", message);
}

static void check_profile(struct profile profile, const char *subject, struct plan plan,
                          bool may_refuse)
{
    if (profile.name)
        report_harm(format("profile %s", quoted(profile.name)), subject, harm_under(profile, plan),
                    may_refuse);
    else
        say("warning: cannot tell which AppArmor profile confines %s", subject);
}

static const struct profile *loaded_profiles(void)
{
    static const struct profile none;
    const struct profile *profiles = policy_profiles();
    if (!profiles)
        say("warning: cannot list AppArmor's profiles to check them: %m");
    return profiles ? profiles : &none;
}

/* Names the profiles that do `harm`, or returns NULL. If `program` is not NULL, only those count
 * that may execute it. */
static const char *profiles_doing(const struct profile *profiles, enum harm harm, struct plan plan,
                                  const char *program)
{
    const char *names = "";
    size_t count = 0;
    for (const struct profile *profile = profiles; profile->name; profile++) {
        if (program && policy_ruling(*profile, program, MAY_EXECUTE) != RULING_ALLOW)
            continue;
        if (harm_under(*profile, plan) == harm && count++ < NAMES_SHOWN)
            names = format("%s%s %s", names, *names ? "," : "", quoted(profile->name));
    }
    if (count > NAMES_SHOWN)
        return format("profiles%s and %zu more", names, count - NAMES_SHOWN);
    return count ? format("profile%s%s", count > 1 ? "s" : "", names) : NULL;
}

void apparmor_check_program(const char *path, bool is_wrapped)
{
    struct plan plan = {.guards = ALL_GUARDS, .is_wrapped = true};
    if (!policy_can_be_asked())
        return;
    check_profile(policy_profile_of(path), quoted(path), plan, !is_wrapped);
    /* The kernel does not tell whether it would stay in its caller's profile. */
    const char *callers =
        is_wrapped ? NULL : profiles_doing(loaded_profiles(), HARM_NO_START, plan, path);
    if (callers)
        report_harm(format("%s, which may execute it", callers), quoted(path), HARM_NO_START,
                    false);
}

void apparmor_check_unit(struct unit service, unsigned guards)
{
    if (!policy_can_be_asked())
        return;
    const char *name = unit_property(service, "AppArmorProfile");
    /* The prefix "+" exempts a command from AppArmorProfile=. */
    bool is_exempt = strstr(unit_property(service, "ExecStartEx"), "flags=privileged");
    struct profile profile = {0};
    if (*name && !is_exempt)
        for (const struct profile *each = loaded_profiles(); each->name; each++)
            if (strcmp(each->name, name + (*name == '-')) == 0)
                profile = *each;
    const char *program = program_find(unit_command(service));
    if (!profile.name && program)
        profile = policy_profile_of(program);
    check_profile(profile, service.name, (struct plan){.guards = guards}, true);
}

void apparmor_check_system(unsigned guards, bool adds_settings)
{
    struct plan plan = {.guards = guards, .is_system_wide = true, .adds_settings = adds_settings};
    if (!policy_can_be_asked())
        return;
    const struct profile *profiles = loaded_profiles();
    for (enum harm harm = HARM_NO_START; harm != HARM_NONE; harm--) {
        const char *names = profiles_doing(profiles, harm, plan, NULL);
        if (names)
            report_harm(names, "a program", harm, true);
    }
}
