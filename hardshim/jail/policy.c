#include "hardshim/jail/policy.h"

#include "common/config/keys.h"
#include "common/sys/text.h"
#include "hardshim/cli.h"

#include <argz.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_SHARES 512

/* One key and its value. */
struct entry {
    struct policy *policy;
    const char *value, *base;
    bool applies;
};

/* No shell has expanded the "~" of a policy file. */
static const char *outside_path(const struct entry *entry, const char *path)
{
    if (path[0] == '~' && (path[1] == '/' || !path[1]) && getenv("HOME"))
        return format("%s%s", getenv("HOME"), path + 1);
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
    share.target = path_from(SCRATCH, colon + 1);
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
    entry->policy->log = format("%s", entry->value);
    return config_parse_value(KEY_LOG, entry->value, &(struct config_value){0});
}

const char *policy_set(struct policy *policy, const char *key, const char *value, const char *base)
{
    static const struct {
        const char *key, *(*set)(const struct entry *entry);
    } keys[] = {{"ro", set_ro},           {"rw", set_rw},         {"mount", set_mount},
                {"connect", set_connect}, {"listen", set_listen}, {"accept", set_accept},
                {"unix", set_unix},       {"env", set_env},       {"chdir", set_chdir},
                {"log", set_log}};
    static struct policy unused;
    struct entry entry = {policy ? policy : &unused, value, base, policy != NULL};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (text_is_word(key, keys[i].key))
            return *value ? keys[i].set(&entry) : "the value is empty";
    return "there is no such key; expected ro, rw, mount, connect, listen, accept, unix, env, "
           "chdir or log";
}
