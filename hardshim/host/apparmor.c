/* Asks the kernel which AppArmor profile would confine a program, and what that profile allows.
 *
 * To learn the profile, a child has to execute the program. None of the program's code runs:
 *
 * 1. The child calls execve() only once it is traced, and exits if we end before that.
 * 2. The kernel stops it before the first instruction, and it is killed, never resumed.
 * 3. If we die meanwhile, PTRACE_O_EXITKILL kills it.
 */
#include "hardshim/host/apparmor.h"

#include "common/config/config.h"
#include "hardshim/host/preload.h"
#include "hardshim/host/proc.h"
#include "hardshim/host/program.h"
#include "hardshim/host/system_mode.h"
#include "hardshim/util/cli.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLICY "/sys/kernel/security/apparmor"
#define QUERY POLICY "/.access"
#define FILE_CLASS 2
#define NAMES_SHOWN 8

/* The kernel's bits for rights to a file. */
enum { MAY_EXECUTE = 0x1, MAY_READ = 0x4, MAY_MAP = 0x10000 };

struct profile {
    const char *name; /* NULL if it is not known */
    bool enforces, kills;
};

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

/* The line is "NAME (MODE)" or "unconfined". */
static struct profile parse_profile(char *line)
{
    if (!line || !*line)
        return (struct profile){0};
    line[strcspn(line, "\n")] = '\0';
    char *mode = strrchr(line, ' ');
    if (!mode)
        return (struct profile){.name = line};
    *mode++ = '\0';
    return (struct profile){line, strcmp(mode, "(enforce)") == 0, strcmp(mode, "(kill)") == 0};
}

/* Ends with one that has no name. */
static const struct profile *loaded_profiles(void)
{
    char *text = read_whole_file(POLICY "/profiles");
    if (!text)
        say("warning: cannot list AppArmor's profiles to check them: %m");
    struct profile *profiles = NULL;
    size_t count = 0;
    do {
        profiles = grown(profiles, count, sizeof *profiles);
        profiles[count] = parse_profile(strsep(&text, "\n"));
    } while (profiles[count++].name);
    return profiles;
}

static struct profile profile_of_process(pid_t pid)
{
    char *line = read_whole_file(format("/proc/%d/attr/apparmor/current", pid));
    if (!line) /* before Linux 5.8 */
        line = read_whole_file(format("/proc/%d/attr/current", pid));
    return parse_profile(line);
}

/* The kernel does not tell which paths a profile attaches to, so a child has to try. */
static struct profile profile_of_program(const char *program)
{
    struct profile profile = {0};
    int gate[2], status = 0;
    char byte = 0;
    pid_t child = pipe2(gate, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        die("cannot start a process to ask AppArmor about %s: %m", quoted(program));
    if (child == 0) {
        close(gate[1]);
        if (read(gate[0], &byte, 1) == 1)
            execve(program, (char *[]){(char *)program, NULL}, (char *[]){NULL});
        _exit(1);
    }
    bool was_waited_for =
        ptrace(PTRACE_SEIZE, child, 0, PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL) == 0 &&
        write(gate[1], &byte, 1) == 1 && waitpid(child, &status, 0) == child;
    if (was_waited_for && status >> 16 == PTRACE_EVENT_EXEC)
        profile = profile_of_process(child);
    if (!was_waited_for || WIFSTOPPED(status)) {
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    close(gate[0]);
    close(gate[1]);
    return profile;
}

/* The answer has lines such as "allow 0x00010004". */
static unsigned long mask_in(const char *answer, const char *key)
{
    const char *line = strstr(answer, key);
    return line ? strtoul(line + strlen(key), NULL, 16) : 0;
}

/* What follows if a program needs `rights` to the file, given the harm of a plain denial. */
static enum harm harm_at(struct profile profile, const char *path, unsigned rights,
                         enum harm if_denied)
{
    if (!profile.enforces && !profile.kills)
        return HARM_NONE;
    char *query, answer[128] = "";
    int size = asprintf(&query, "label%c%s%c%c%s", '\0', profile.name, '\0', FILE_CLASS, path);
    int fd = size < 0 ? -1 : open(QUERY, O_RDWR | O_CLOEXEC);
    if (fd < 0 || write(fd, keep(query), (size_t)size) != size ||
        read(fd, answer, sizeof answer - 1) <= 0)
        die("cannot ask AppArmor about its profile %s: %m; try again", quoted(profile.name));
    close(fd);
    unsigned long denied = rights & ~mask_in(answer, "allow ");
    /* What a "deny" rule forbids is quiet, and only fails. */
    if (profile.kills && (denied & ~mask_in(answer, "quiet ")))
        return HARM_NO_START;
    return denied ? if_denied : HARM_NONE;
}

static enum harm harm_to_settings(struct profile profile, struct plan plan)
{
    enum harm worst = HARM_NONE;
    glob_t files = {0};
    int even_if_missing = plan.adds_settings ? GLOB_NOCHECK : 0;
    glob(CONFIG_PATH, 0, NULL, &files);
    glob(CONFIG_DIRECTORY "/*.conf", GLOB_APPEND, NULL, &files);
    glob(MODE_FILE, GLOB_APPEND | even_if_missing, NULL, &files);
    if (plan.adds_settings || access(CONFIG_DIRECTORY, F_OK) == 0)
        worst = harm_at(profile, CONFIG_DIRECTORY "/", MAY_READ, HARM_NO_SETTINGS);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        enum harm harm = harm_at(profile, files.gl_pathv[i], MAY_READ, HARM_NO_SETTINGS);
        worst = harm > worst ? harm : worst;
    }
    globfree(&files);
    return worst;
}

/* The files are tried in the loader's order, and the first that is denied decides. */
static enum harm harm_under(struct profile profile, struct plan plan)
{
    enum harm harm = HARM_NONE, if_denied = plan.is_wrapped ? HARM_NO_START : HARM_UNGUARDED;
    if (plan.is_system_wide)
        harm = harm_at(profile, PRELOAD_FILE, MAY_READ, if_denied);
    for (enum library guard = 0; guard < GUARD_COUNT && harm == HARM_NONE; guard++)
        if (plan.guards & 1U << guard)
            harm = harm_at(profile, library_path(guard), MAY_READ | MAY_MAP, if_denied);
    return harm == HARM_NONE ? harm_to_settings(profile, plan) : harm;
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

/* Names the profiles that cause `harm`, or returns NULL. If `program` is not NULL, only those count
 * that may execute it. */
static const char *profiles_causing(const struct profile *profiles, enum harm harm,
                                    struct plan plan, const char *program)
{
    const char *names = "";
    size_t count = 0;
    for (const struct profile *profile = profiles; profile->name; profile++) {
        if (program && harm_at(*profile, program, MAY_EXECUTE, HARM_NO_START) != HARM_NONE)
            continue;
        if (harm_under(*profile, plan) == harm && count++ < NAMES_SHOWN)
            names = joined_with(names, ", ", quoted(profile->name));
    }
    if (count > NAMES_SHOWN)
        return format("profiles %s and %zu more", names, count - NAMES_SHOWN);
    return count ? format("profile%s %s", count > 1 ? "s" : "", names) : NULL;
}

void apparmor_check_program(const char *path, bool is_wrapped)
{
    struct plan plan = {.guards = ALL_GUARDS, .is_wrapped = true};
    if (access(QUERY, R_OK | W_OK) != 0)
        return;
    check_profile(profile_of_program(path), quoted(path), plan, !is_wrapped);
    /* The kernel does not tell whether it would stay in its caller's profile. */
    const char *callers =
        is_wrapped ? NULL : profiles_causing(loaded_profiles(), HARM_NO_START, plan, path);
    if (callers)
        report_harm(format("%s, which may execute it", callers), quoted(path), HARM_NO_START,
                    false);
}

void apparmor_check_unit(struct unit service, unsigned guards)
{
    if (access(QUERY, R_OK | W_OK) != 0)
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
        profile = profile_of_program(program);
    check_profile(profile, service.name, (struct plan){.guards = guards}, true);
}

void apparmor_check_system(unsigned guards, bool adds_settings)
{
    struct plan plan = {.guards = guards, .is_system_wide = true, .adds_settings = adds_settings};
    if (access(QUERY, R_OK | W_OK) != 0)
        return;
    const struct profile *profiles = loaded_profiles();
    for (enum harm harm = HARM_NO_START; harm != HARM_NONE; harm--) {
        const char *names = profiles_causing(profiles, harm, plan, NULL);
        if (names)
            report_harm(names, "a program", harm, true);
    }
}
