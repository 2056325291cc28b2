#include "hardshim/jail/policy/policy.h"

#include "common/config/keys.h"
#include "common/sys/text.h"
#include "hardshim/util/cli.h"

#include <argz.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_SHARES 512

/* One key and its value. */
struct entry {
    struct policy *policy;
    const char *value, *base;
    bool applies, is_optional;
};

/* No shell expands the "~" of a policy file, or of --ro=~/src. */
static const char *expand(const char *path, const char *home)
{
    if (path[0] == '~' && (path[1] == '/' || !path[1]) && home)
        return format("%s%s", home, path + 1);
    return path;
}

const char *policy_expand_home(const char *path)
{
    return expand(path, getenv("HOME"));
}

static const char *outside_path(const struct entry *entry, const char *path)
{
    path = policy_expand_home(path);
    if (*path == '/' || !entry->base)
        return path;
    return format("%s/%s", entry->base, path);
}

static void append(struct policy *policy, struct share share)
{
    policy->shares = allocated(reallocarray(policy->shares, policy->share_count + 1, sizeof share));
    policy->shares[policy->share_count++] = share;
}

/* A share with no target appears under its real name, and under the one that it was given by. */
static const char *add_share(const struct entry *entry, const char *path, struct share share)
{
    if (!entry->applies)
        return NULL;
    if (entry->policy->share_count >= MAX_SHARES)
        return "a jail can have at most 512 shared paths";
    struct stat status;
    path = outside_path(entry, path);
    char *real = realpath(path, NULL);
    if (!real && errno == ENOENT && entry->is_optional)
        return NULL;
    if (!real || stat(keep(real), &status) != 0)
        return strerror(errno);
    if (share.sockets && !S_ISSOCK(status.st_mode) && !S_ISDIR(status.st_mode))
        return "expected a UNIX socket, or a directory of them";
    if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode) || path_is_under(real, "/proc") ||
        strcmp(real, "/dev") == 0)
        return "devices, /dev and /proc cannot be shared with a jail";
    const char *spelling = real;
    share.source = real;
    if (!share.target) {
        share.target = real;
        spelling = path_from(NULL, path);
    }
    append(entry->policy, share);
    if (strcmp(spelling, real) != 0 && strcmp(real, "/") != 0 && !strstr(path, "..")) {
        share.target = spelling;
        share.alias = true;
        append(entry->policy, share);
    }
    return NULL;
}

static const char *set_ro(const struct entry *entry)
{
    return add_share(entry, entry->value, (struct share){0});
}

static const char *set_rw(const struct entry *entry)
{
    return add_share(entry, entry->value, (struct share){.writable = true});
}

static const char *set_unix(const struct entry *entry)
{
    if (*entry->value == '@')
        return "abstract sockets outside a jail cannot be reached; expected a path";
    return add_share(entry, entry->value, (struct share){.sockets = true});
}

static const char *set_mount(const struct entry *entry)
{
    struct share share = {0};
    char *source = format("%s", entry->value), *colon = strrchr(source, ':');
    bool has_three_parts = colon != strchr(source, ':');
    share.writable = has_three_parts && text_is_word(colon + 1, "rw");
    if (share.writable || (has_three_parts && text_is_word(colon + 1, "ro"))) {
        *colon = '\0';
        colon = strrchr(source, ':');
    }
    if (!colon || colon == source || !colon[1])
        return "expected SOURCE:DESTINATION, or SOURCE:DESTINATION:rw";
    *colon = '\0';
    share.target = path_from(SCRATCH, expand(colon + 1, SCRATCH));
    if (path_is_under(share.target, "/proc") || strcmp(share.target, "/dev") == 0)
        return "the jail's /dev and /proc cannot be replaced";
    return add_share(entry, source, share);
}

static const char *set_connect(const struct entry *entry)
{
    return ranges_add_endpoints(&entry->policy->connect, entry->value, entry->applies);
}

static const char *set_listen(const struct entry *entry)
{
    if (strncasecmp(entry->value, "udp:", 4) == 0)
        return "only TCP can listen outside; unconnected UDP stays inside a jail";
    if (strchr(entry->value, '/'))
        return "expected one address to listen on, not a range; 'accept' takes the peers";
    return ranges_add_endpoints(&entry->policy->listen, entry->value, entry->applies);
}

static const char *set_accept(const struct entry *entry)
{
    return ranges_add_hosts(&entry->policy->accept, entry->value, entry->applies);
}

static const char *set_env(const struct entry *entry)
{
    const char *text = entry->value, *inherited = getenv(text);
    if (*text == '=' || strcspn(text, " \t") < strcspn(text, "="))
        return "expected NAME or NAME=VALUE";
    if (!strchr(text, '=')) {
        if (!inherited)
            return NULL;
        text = format("%s=%s", text, inherited);
    }
    entry->policy->has_own_path |= strncmp(text, "PATH=", strlen("PATH=")) == 0;
    if (argz_add(&entry->policy->variables, &entry->policy->variables_size, text) != 0)
        return strerror(ENOMEM);
    return NULL;
}

static const char *set_chdir(const struct entry *entry)
{
    entry->policy->directory = path_from(NULL, outside_path(entry, entry->value));
    return NULL;
}

static const char *set_log(const struct entry *entry)
{
    entry->policy->log = policy_expand_home(format("%s", entry->value));
    return config_parse_value(KEY_LOG, entry->policy->log, &(struct config_value){0});
}

/* A mistyped path would leave the real one to be seen. */
static const char *set_hide(const struct entry *entry)
{
    const char *path = outside_path(entry, entry->value);
    if (!entry->applies)
        return NULL;
    if (access(path, F_OK) != 0) {
        if (errno != ENOENT)
            return strerror(errno);
        if (!entry->is_optional)
            say("warning: there is no %s to hide", quoted(path));
    }
    paths_add_with_aliases(&entry->policy->hidden, path);
    return NULL;
}

static const char *set_project(const struct entry *entry)
{
    struct config_value boolean;
    const char *cause = config_parse_value(KEY_QUIET, entry->value, &boolean);
    entry->policy->is_project = boolean.number;
    return cause;
}

static const char *set_scratch_size(const struct entry *entry)
{
    return resources_set_scratch_size(&entry->policy->resources, entry->value);
}

static const char *set_timeout(const struct entry *entry)
{
    return resources_set_timeout(&entry->policy->resources, entry->value);
}

static const char *set_max_processes(const struct entry *entry)
{
    return resources_set_processes(&entry->policy->resources, entry->value);
}

const char *policy_set(struct policy *policy, const char *key, const char *value, const char *base)
{
    static const struct {
        const char *key, *(*set)(const struct entry *entry);
    } keys[] = {{"ro", set_ro},           {"ro-try", set_ro},
                {"rw", set_rw},           {"rw-try", set_rw},
                {"mount", set_mount},     {"mount-try", set_mount},
                {"unix", set_unix},       {"unix-try", set_unix},
                {"hide", set_hide},       {"hide-try", set_hide},
                {"project", set_project}, {"connect", set_connect},
                {"listen", set_listen},   {"accept", set_accept},
                {"env", set_env},         {"chdir", set_chdir},
                {"log", set_log},         {"scratch-size", set_scratch_size},
                {"timeout", set_timeout}, {"max-processes", set_max_processes}};
    static struct policy unused;
    struct entry entry = {policy ? policy : &unused, value, base, policy != NULL,
                          strcasestr(key, "-try")};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (text_is_word(key, keys[i].key))
            return *value ? keys[i].set(&entry) : "the value is empty";
    return "there is no such key; each is an option of 'hardshim jail --help'";
}

const char *policy_variable(const struct policy *policy, const char *name)
{
    const char *start = format("%s=", name), *value = NULL;
    for (const char *at = NULL; (at = argz_next(policy->variables, policy->variables_size, at));)
        if (strncmp(at, start, strlen(start)) == 0)
            value = format("%s", at + strlen(start));
    return value;
}
