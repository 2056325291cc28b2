/* The keys of a policy. Each setter returns NULL, or what is wrong with the value. */
#include "common/config/config.h"
#include "common/sys/text.h"
#include "hardshim/jail/policy/policy.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#define MAX_SHARES 512
#define MAX_AMOUNT 1e18
#define MAX_PROCESSES 4194304 /* the kernel's own limit */

struct policy policy;

/* A setting that is only checked goes into a policy that nobody reads. */
static struct policy *policy_of(const struct setting *setting)
{
    static struct policy unused;
    return setting->is_only_checked ? &unused : &policy;
}

static const char *outside_path(const struct setting *setting, const char *path)
{
    path = expand_home(path, getenv("HOME"));
    return *path == '/' || !setting->base ? path : format("%s/%s", setting->base, path);
}

static size_t share_count;

static void append(struct share share)
{
    static struct share **end = &policy.shares;
    *end = memcpy(keep(malloc(sizeof share)), &share, sizeof share);
    end = &(*end)->next;
    share_count++;
}

/* A share with no target appears under its real name, and under the one that it was given by. */
static const char *add_share(const struct setting *setting, const char *path, struct share share)
{
    if (setting->is_only_checked)
        return NULL;
    if (share_count >= MAX_SHARES)
        return "a jail can have at most 512 shared paths";
    path = outside_path(setting, path);
    char *real = realpath(path, NULL);
    if (!real)
        return errno == ENOENT && strcasestr(setting->key, "-try") ? NULL : strerror(errno);
    mode_t mode = mode_of(share.source = keep(real));
    if (share.sockets && !S_ISSOCK(mode) && !S_ISDIR(mode))
        return "expected a UNIX socket, or a directory of them";
    if (S_ISCHR(mode) || S_ISBLK(mode) || path_is_under(real, "/proc") || strcmp(real, "/dev") == 0)
        return "devices, /dev and /proc cannot be shared with a jail";
    const char *spelling = share.target ? real : path_from(NULL, path);
    share.target = share.target ? share.target : real;
    append(share);
    if (strcmp(spelling, real) != 0 && strcmp(real, "/") != 0 && !strstr(path, ".."))
        append((struct share){real, spelling, share.writable, share.sockets, .alias = true});
    return NULL;
}

static const char *set_share(const struct setting *setting)
{
    struct share share = {.writable = strcasestr(setting->key, "rw"),
                          .sockets = strcasestr(setting->key, "unix")};
    if (share.sockets && *setting->value == '@')
        return "abstract sockets outside a jail cannot be reached; expected a path";
    return add_share(setting, setting->value, share);
}

static const char *set_mount(const struct setting *setting)
{
    struct share share = {0};
    char *source = format("%s", setting->value), *colon = strrchr(source, ':');
    if (fnmatch("*:*:r[ow]", source, FNM_CASEFOLD) == 0) {
        share.writable = text_is_word(colon + 1, "rw");
        *colon = '\0';
        colon = strrchr(source, ':');
    }
    if (!colon || colon == source || !colon[1])
        return "expected SOURCE:DESTINATION, or SOURCE:DESTINATION:rw";
    *colon = '\0';
    share.target = path_from(SCRATCH, expand_home(colon + 1, SCRATCH));
    if (path_is_under(share.target, "/proc") || strcmp(share.target, "/dev") == 0)
        return "the jail's /dev and /proc cannot be replaced";
    return add_share(setting, source, share);
}

/* A mistyped path would leave the real one to be seen. */
static const char *set_hide(const struct setting *setting)
{
    const char *path = outside_path(setting, setting->value);
    if (setting->is_only_checked)
        return NULL;
    if (access(path, F_OK) != 0) {
        if (errno != ENOENT)
            return strerror(errno);
        if (!strcasestr(setting->key, "-try"))
            say("warning: there is no %s to hide", quoted(path));
    }
    paths_add_with_aliases(&policy.hidden, path);
    return NULL;
}

static const char *set_connect(const struct setting *setting)
{
    return ranges_add_endpoints(&policy_of(setting)->connect, setting->value,
                                !setting->is_only_checked);
}

static const char *set_listen(const struct setting *setting)
{
    if (strncasecmp(setting->value, "udp:", 4) == 0)
        return "only TCP can listen outside; unconnected UDP stays inside a jail";
    if (strchr(setting->value, '/'))
        return "expected one address to listen on, not a range; 'accept' takes the peers";
    return ranges_add_endpoints(&policy_of(setting)->listen, setting->value,
                                !setting->is_only_checked);
}

static const char *set_accept(const struct setting *setting)
{
    return ranges_add_hosts(&policy_of(setting)->accept, setting->value, !setting->is_only_checked);
}

static const char *set_env(const struct setting *setting)
{
    const char *text = setting->value;
    if (*text == '=' || strcspn(text, " \t") < strcspn(text, "="))
        return "expected NAME or NAME=VALUE";
    if (!strchr(text, '=')) {
        const char *inherited = getenv(text);
        if (!inherited)
            return NULL;
        text = format("%s=%s", text, inherited);
    }
    policy_of(setting)->has_own_path |= matches_glob("PATH=*", text);
    strings_add(&policy_of(setting)->variables, text);
    return NULL;
}

static const char *set_chdir(const struct setting *setting)
{
    policy_of(setting)->directory = path_from(NULL, outside_path(setting, setting->value));
    return NULL;
}

static const char *set_log(const struct setting *setting)
{
    policy_of(setting)->log = format("%s", expand_home(setting->value, getenv("HOME")));
    return config_parse_value(KEY_LOG, policy_of(setting)->log, &(struct config_value){0});
}

static const char *set_project(const struct setting *setting)
{
    struct config_value boolean;
    const char *cause = config_parse_value(KEY_QUIET, setting->value, &boolean);
    policy_of(setting)->is_project = boolean.number;
    return cause;
}

/* A positive number, times the factor of the letter that may follow it; or 0. `ending` is a pattern
 * for what may follow that. */
static uint64_t amount(const char *text, const char *letters, const double *factors,
                       const char *ending)
{
    char *rest;
    double number = strtod(text, &rest);
    if (rest != text + strspn(text, "0123456789."))
        return 0;
    rest += strspn(rest, " ");
    const char *letter = *rest ? strchr(letters, tolower((unsigned char)*rest)) : NULL;
    number *= factors[letter ? letter - letters + 1 : 0];
    bool ends_well = fnmatch(ending, rest + !!letter, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
    return ends_well && number < MAX_AMOUNT ? (uint64_t)number : 0;
}

static const char *set_scratch_size(const struct setting *setting)
{
    static const double factors[] = {1, 0x1p10, 0x1p20, 0x1p30, 0x1p40};
    uint64_t bytes = amount(setting->value, "kmgt", factors, "?(b|ib)");
    if (text_is_word(setting->value, "unlimited"))
        bytes = UNLIMITED;
    policy_of(setting)->scratch_bytes = bytes;
    return bytes ? NULL : "expected a size above 0, such as 512M or 2G, or unlimited";
}

static const char *set_timeout(const struct setting *setting)
{
    static const double factors[] = {1e3, 1e3, 6e4, 36e5, 864e5};
    policy_of(setting)->timeout_ms = amount(setting->value, "smhd", factors, "");
    return policy_of(setting)->timeout_ms ? NULL
                                          : "expected a time above 0, such as 90, 1.5m or 2h";
}

static const char *set_max_processes(const struct setting *setting)
{
    uint64_t count = amount(setting->value, "", (const double[]){1}, "");
    if (!count || count > MAX_PROCESSES || strchr(setting->value, '.'))
        return "expected a whole number from 1 to 4194304";
    policy_of(setting)->max_processes = count;
    return NULL;
}

static const struct {
    const char *name, *(*set)(const struct setting *setting);
} keys[] = {{"ro", set_share},
            {"ro-try", set_share},
            {"rw", set_share},
            {"rw-try", set_share},
            {"unix", set_share},
            {"unix-try", set_share},
            {"mount", set_mount},
            {"mount-try", set_mount},
            {"hide", set_hide},
            {"hide-try", set_hide},
            {"project", set_project},
            {"connect", set_connect},
            {"listen", set_listen},
            {"accept", set_accept},
            {"env", set_env},
            {"chdir", set_chdir},
            {"log", set_log},
            {"scratch-size", set_scratch_size},
            {"timeout", set_timeout},
            {"max-processes", set_max_processes},
            {NULL, NULL}};

const char *policy_key(size_t index)
{
    return keys[index].name;
}

const char *policy_apply(const struct setting *setting)
{
    for (size_t i = 0; keys[i].name; i++)
        if (text_is_word(setting->key, keys[i].name))
            return *setting->value ? keys[i].set(setting) : "the value is empty";
    return "there is no such key; each is an option of 'hardshim jail --help'";
}

const char *policy_set(const char *key, const char *value)
{
    return policy_apply(&(struct setting){.key = key, .value = value});
}

const char *policy_variable(const char *name)
{
    for (size_t i = policy.variables.count; i-- > 0;)
        if (matches_glob(format("%s=*", name), policy.variables.at[i]))
            return policy.variables.at[i] + strlen(name) + 1;
    return NULL;
}
