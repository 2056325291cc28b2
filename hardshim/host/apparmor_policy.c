#include "hardshim/host/apparmor_policy.h"

#include "hardshim/util/cli.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLICY "/sys/kernel/security/apparmor"
#define QUERY POLICY "/.access"
#define FILE_CLASS 2

bool policy_can_be_asked(void)
{
    return access(QUERY, R_OK | W_OK) == 0;
}

/* Reads a line "NAME (MODE)" or "unconfined". At the end of the file there is no name. */
static struct profile next_profile(FILE *file)
{
    char *line = NULL;
    size_t size = 0;
    if (getline(&line, &size, file) <= 0) {
        free(line);
        return (struct profile){0};
    }
    struct profile profile = {.name = keep(line)};
    line[strcspn(line, "\n")] = '\0';
    char *mode = strrchr(line, ' ');
    if (!mode)
        return profile;
    *mode++ = '\0';
    if (strcmp(mode, "(enforce)") == 0)
        profile.mode = PROFILE_ENFORCES;
    if (strcmp(mode, "(kill)") == 0)
        profile.mode = PROFILE_KILLS;
    return profile;
}

const struct profile *policy_profiles(void)
{
    FILE *file = fopen(POLICY "/profiles", "re");
    if (!file)
        return NULL;
    struct profile *profiles = NULL;
    size_t count = 0;
    do {
        profiles = allocated(reallocarray(profiles, count + 1, sizeof *profiles));
        profiles[count] = next_profile(file);
    } while (profiles[count++].name);
    fclose(file);
    return keep(profiles);
}

static struct profile profile_of_process(pid_t pid)
{
    FILE *file = fopen(format("/proc/%d/attr/apparmor/current", pid), "re");
    if (!file) /* before Linux 5.8 */
        file = fopen(format("/proc/%d/attr/current", pid), "re");
    if (!file)
        return (struct profile){0};
    struct profile profile = next_profile(file);
    fclose(file);
    return profile;
}

/* The kernel does not tell which paths a profile attaches to. So a child executes the program, and
 * is stopped before the first instruction. It waits until it is traced, and dies if we do. */
struct profile policy_profile_of(const char *program)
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
    bool has_changed =
        ptrace(PTRACE_SEIZE, child, 0, PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL) == 0 &&
        write(gate[1], &byte, 1) == 1 && waitpid(child, &status, 0) == child;
    if (has_changed && status >> 16 == PTRACE_EVENT_EXEC)
        profile = profile_of_process(child);
    if (!has_changed || WIFSTOPPED(status)) {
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

enum ruling policy_ruling(struct profile profile, const char *path, unsigned rights)
{
    if (profile.mode == PROFILE_LENIENT)
        return RULING_ALLOW;
    char *query, answer[128] = "";
    int size = asprintf(&query, "label%c%s%c%c%s", '\0', profile.name, '\0', FILE_CLASS, path);
    int fd = size < 0 ? -1 : open(QUERY, O_RDWR | O_CLOEXEC);
    if (fd < 0 || write(fd, keep(query), (size_t)size) != size ||
        read(fd, answer, sizeof answer - 1) <= 0)
        die("cannot ask AppArmor about its profile %s: %m; try again", quoted(profile.name));
    close(fd);
    unsigned long denied = rights & ~mask_in(answer, "allow ");
    /* What a "deny" rule forbids is quiet, and only fails. */
    if (profile.mode == PROFILE_KILLS && (denied & ~mask_in(answer, "quiet ")))
        return RULING_KILL;
    return denied ? RULING_DENY : RULING_ALLOW;
}
