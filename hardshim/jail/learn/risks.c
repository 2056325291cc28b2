#include "common/sys/sys.h"
#include "hardshim/jail/learn/learn.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

/* Wherever they lie. */
#define SECRETS                                                                                    \
    "*/@(.ssh|.gnupg|.password-store|.local/share/keyrings|.mozilla|.env|.netrc|.aws|.azure|"      \
    ".kube|.docker|.config/gcloud|.config/gh|.git-credentials|.pgpass|.my.cnf|.pypirc|.npmrc|"     \
    ".vault-token|credentials.toml|settings-security.xml)"

/* In the name or the text of a tool's settings file. */
static const char *const secret_words[] = {
    "credential", "token",   "secret",      "password", "passwd", "passphrase", "api_key",
    "apikey",     "api-key", "private key", "auth.",    "_auth",  "\"auth",     NULL};

/* Settings files of the home that have no secret until their user logs in to a registry. */
#define SETTINGS_WITH_LOGINS                                                                       \
    "/.@(yarnrc?(.yml)|bunfig.toml|gradle/gradle.properties|bundle/config|terraformrc|"            \
    "config/rclone/rclone.conf)"

bool is_known_secret(const char *path)
{
    return fnmatch(SECRETS, path, FNM_EXTMATCH | FNM_LEADING_DIR) == 0;
}

static bool is_in_virtualenv(const char *path)
{
    for (; strcmp(path, "/") != 0; path = parent_path(path))
        if (access(format("%s/pyvenv.cfg", path), F_OK) == 0)
            return true;
    return false;
}

bool is_tool_directory(const char *path)
{
    const char *name = path_within_home(path);
    if (matches_glob("/.@(config|cache|local/share|local/state)/*", name))
        name = strchr(name + (name[2] == 'l' ? strlen("/.local/") : 1), '/');
    else if (strncmp(name, "/.", 2) != 0 || matches_glob("/.local/@(bin|lib)", name))
        return false;
    return !strchr(name + 1, '/') && S_ISDIR(mode_of(path)) && !is_in_virtualenv(path);
}

/* A dot file of the home, or a file at the top of a tool's directory. */
static bool is_settings_with_secret(const char *path)
{
    static char text[64 << 10];
    const char *name = path_within_home(path);
    if (strncmp(name, "/.", 2) != 0 || !S_ISREG(mode_of(path)) ||
        (strchr(name + 1, '/') && !is_tool_directory(parent_path(path))))
        return false;
    bool has_text = sys_read_text(path, text, sizeof text);
    for (const char *const *word = secret_words; *word; word++)
        if (strcasestr(basename(path), *word) || (has_text && strcasestr(text, *word)))
            return true;
    return matches_glob("*.@(key|pem|p12|jks|keystore)", name) ||
           matches_glob(SETTINGS_WITH_LOGINS, name);
}

/* The home's dot files, git's own, and the directories of PATH; but to install is what a
 * virtualenv is for. */
static bool can_run_code_outside(const char *path)
{
    const char *list = format(":%s:", getenv("PATH") ? getenv("PATH") : "");
    bool is_dot_file = matches_glob("/@(.*|bin?(/*))", path_within_home(path));
    bool is_searched =
        strstr(list, format(":%s:", path)) || strstr(list, format(":%s:", parent_path(path)));
    return (is_dot_file || is_searched || matches_glob("*/.git?(/*)", path)) &&
           !is_in_virtualenv(path);
}

static const char *risk_by_name(const char *path, bool writable)
{
    if (path_is_too_wide(path))
        return "this would share too much; name what it needs below";
    if (is_known_secret(path) || is_settings_with_secret(path))
        return "this may hold secrets";
    if (writable && matches_glob("/@(usr|etc|bin|sbin|lib*|boot|var/spool)/*", path))
        return "this would let it change the system";
    if (writable && can_run_code_outside(path))
        return "this would let it run code outside";
    if (is_tool_directory(path))
        return "a login may save secrets here later; name what it needs below";
    return NULL;
}

const char *risk_of_sharing(const char *path, bool writable)
{
    const char *risk = risk_by_name(path, writable), *real = path_real(path);
    return risk || strcmp(real, path) == 0 ? risk : risk_by_name(real, writable);
}

const char *risk_of_address(const char *address)
{
    if (matches_glob("*:53", address))
        return "DNS reaches anywhere; name each host in a connect line instead";
    if (matches_glob("?(udp:)@(169.254.*|\\[fe80:*|\\[fd00:ec2:*)", address))
        return "a link-local address may hand out credentials";
    return NULL;
}
