#include "hardshim/jail/learn/risks.h"

#include "common/sys/sys.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/path.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Wherever they lie. */
static const char *const secrets[] = {".ssh",
                                      ".gnupg",
                                      ".password-store",
                                      ".local/share/keyrings",
                                      ".mozilla",
                                      ".env",
                                      ".netrc",
                                      ".aws",
                                      ".azure",
                                      ".kube",
                                      ".docker",
                                      ".config/gcloud",
                                      ".config/gh",
                                      ".git-credentials",
                                      ".pgpass",
                                      ".my.cnf",
                                      ".pypirc",
                                      ".npmrc",
                                      ".vault-token",
                                      "credentials.toml",
                                      "settings-security.xml",
                                      NULL};

/* In the name or the text of a tool's settings file. */
static const char *const secret_words[] = {
    "credential", "token",   "secret",      "password", "passwd", "passphrase", "api_key",
    "apikey",     "api-key", "private key", "auth.",    "_auth",  "\"auth",     NULL};

/* Settings files of the home that have no secret until their user logs in to a registry. */
#define SETTINGS_WITH_LOGINS                                                                       \
    "/.@(yarnrc?(.yml)|bunfig.toml|gradle/gradle.properties|bundle/config|terraformrc|"            \
    "config/rclone/rclone.conf)"

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

bool is_known_secret(const char *path)
{
    for (const char *const *secret = secrets; *secret; secret++)
        for (const char *at = path, *end; (at = strstr(at, *secret)); at = end) {
            end = at + strlen(*secret);
            if (at > path && at[-1] == '/' && (*end == '/' || !*end))
                return true;
        }
    return false;
}

static bool is_in_virtualenv(const char *path)
{
    for (; strcmp(path, "/") != 0; path = path_from(path, ".."))
        if (access(format("%s/pyvenv.cfg", path), F_OK) == 0)
            return true;
    return false;
}

bool is_tool_directory(const char *path)
{
    const char *name = path_within_home(path);
    if (matches("/.@(config|cache|local/share|local/state)/*", name))
        name = strchr(name + (name[2] == 'l' ? strlen("/.local/") : 1), '/');
    else if (strncmp(name, "/.", 2) != 0 || matches("/.local/@(bin|lib)", name))
        return false;
    return !strchr(name + 1, '/') && access(format("%s/", path), F_OK) == 0 &&
           !is_in_virtualenv(path);
}

/* A dot file of the home, or a file at the top of a tool's directory. */
static bool is_settings_with_secret(const char *path)
{
    static char text[64 << 10];
    struct stat status;
    const char *name = path_within_home(path);
    if (strncmp(name, "/.", 2) != 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        (strchr(name + 1, '/') && !is_tool_directory(path_from(path, ".."))))
        return false;
    bool has_text = sys_read_text(path, text, sizeof text);
    for (const char *const *word = secret_words; *word; word++)
        if (strcasestr(basename(path), *word) || (has_text && strcasestr(text, *word)))
            return true;
    return matches("*.@(key|pem|p12|jks|keystore)", name) || matches(SETTINGS_WITH_LOGINS, name);
}

/* The home's dot files, git's own, and the directories of PATH; but to install is what a
 * virtualenv is for. */
static bool can_run_code_outside(const char *path)
{
    const char *list = format(":%s:", getenv("PATH") ? getenv("PATH") : "");
    bool is_dot_file = matches("/@(.*|bin?(/*))", path_within_home(path));
    bool is_searched =
        strstr(list, format(":%s:", path)) || strstr(list, format(":%s:", path_from(path, "..")));
    return (is_dot_file || is_searched || matches("*/.git?(/*)", path)) && !is_in_virtualenv(path);
}

static const char *risk_by_name(const char *path, bool writable)
{
    if (path_is_too_wide(path))
        return "this would share too much; name what it needs below";
    if (is_known_secret(path) || is_settings_with_secret(path))
        return "this may hold secrets";
    if (writable && matches("/@(usr|etc|bin|sbin|lib*|boot|var/spool)/*", path))
        return "this would let it change the system";
    if (writable && can_run_code_outside(path))
        return "this would let it run code outside";
    if (is_tool_directory(path))
        return "a login may save secrets here later; name what it needs below";
    return NULL;
}

const char *risk_of_sharing(const char *path, bool writable)
{
    char real[PATH_MAX];
    const char *risk = risk_by_name(path, writable);
    if (risk || !realpath(path, real) || strcmp(real, path) == 0)
        return risk;
    return risk_by_name(real, writable);
}

const char *risk_of_address(const char *address)
{
    if (matches("*:53", address))
        return "DNS reaches anywhere; name each host in a connect line instead";
    if (matches("?(udp:)@(169.254.*|\\[fe80:*|\\[fd00:ec2:*)", address))
        return "a link-local address may hand out credentials";
    return NULL;
}
