#include "hardshim/jail/lesson.h"

#include "hardshim/jail/command.h"
#include "hardshim/jail/learn.h"
#include "hardshim/jail/view.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/suggest.h"

#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define KERNELS "/@(proc|sys|dev)?(/*)"
#define MAX_LINES 256 /* a policy can have 512 shares */

/* Wherever they lie. */
/* clang-format off */
static const char *const secrets[] = {
    ".ssh", ".gnupg", ".password-store", ".local/share/keyrings", ".mozilla", ".env", ".netrc",
    ".aws", ".azure", ".kube", ".docker", ".config/gcloud", ".config/gh", ".git-credentials",
    ".pgpass", ".pypirc", ".npmrc", "credentials.toml", "settings-security.xml", NULL};
/* clang-format on */

struct line {
    const char *source, *target; /* they differ for a file of the caller's home */
    bool writable;
    const char *objection;
};

static const struct wish *wishes;
static struct line lines[MAX_LINES];
static size_t line_count;
static bool wants_project, is_whole;

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

static bool is_in_virtualenv(const char *path)
{
    for (; strcmp(path, "/") != 0; path = path_from(path, ".."))
        if (access(format("%s/pyvenv.cfg", path), F_OK) == 0)
            return true;
    return false;
}

/* The home's dot files, git's own, and the directories of PATH; but to install is what a
 * virtualenv is for. */
static bool steers_programs(const char *path)
{
    const char *list = getenv("PATH");
    bool is_dot_file = matches("/@(.*|bin?(/*))", path_within_home(path));
    bool is_searched =
        list && (strstr(format(":%s:", list), format(":%s:", path)) ||
                 strstr(format(":%s:", list), format(":%s:", path_from(path, ".."))));
    return (is_dot_file || is_searched || matches("*/.git?(/*)", path)) && !is_in_virtualenv(path);
}

/* Why a share of this path should not be taken on trust, or NULL. */
static const char *objection(const struct line *line)
{
    char real[PATH_MAX] = "";
    const char *names = format("%s/ %s/", line->source, realpath(line->source, real) ? real : "");
    if (path_is_too_wide(line->source) || path_is_too_wide(real))
        return "this would share too much; name what it needs below";
    for (const char *const *secret = secrets; *secret; secret++)
        if (strstr(names, format("/%s/", *secret)))
            return "this may hold secrets";
    if (line->writable && matches("/@(usr|etc|bin|sbin|lib*|boot|var/spool)/*", real))
        return "this would let it change the system";
    if (line->writable && (steers_programs(line->source) || steers_programs(real)))
        return "this would let it run code outside";
    return NULL;
}

static bool covers(const struct line *outer, const struct line *inner)
{
    return path_is_under(inner->target, outer->target) && outer->writable >= inner->writable &&
           outer->objection == inner->objection;
}

static void add(struct line line)
{
    size_t kept = 0;
    line.objection = objection(&line);
    for (size_t i = 0; i < line_count; i++)
        if (covers(&lines[i], &line))
            return;
    for (size_t i = 0; i < line_count; i++)
        if (!covers(&line, &lines[i]))
            lines[kept++] = lines[i];
    is_whole &= kept < MAX_LINES;
    if (kept < MAX_LINES)
        lines[kept++] = line;
    line_count = kept;
}

/* The jail's home stands in for the caller's. */
static struct line outside(const struct policy *policy, const char *path)
{
    const struct share *share = view_share_at(policy, path);
    if (share && !share->alias)
        return (struct line){.source = view_source_of(policy, path), .target = path};
    if (path_is_under(path, SCRATCH) && getenv("HOME"))
        return (struct line){.source = path_moved(path, SCRATCH, getenv("HOME")), .target = path};
    return (struct line){.source = path, .target = path};
}

/* Until it is told where to start, the jail's home stands in for the working directory too. */
static bool is_in_project(const struct policy *policy, const char *path)
{
    return !policy->directory && matches(SCRATCH "/?*", path) && !view_share_at(policy, path) &&
           access(path + strlen(SCRATCH "/"), F_OK) == 0 && !path_is_too_wide(path_from(NULL, "."));
}

/* Programs do without the kernel's own directories, and the jail has some of its own. */
static bool is_worth_sharing(const struct line *line)
{
    char real[PATH_MAX];
    struct stat status;
    return !matches("@(/|" SCRATCH "|?(/var)/tmp|?(/var)/run|" KERNELS ")", line->target) &&
           realpath(line->source, real) && !matches(KERNELS, real) && stat(real, &status) == 0 &&
           (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

/* A program that makes or fills a directory of its home does well with its own, as with a cache. */
static bool was_made_anew(const char *path)
{
    for (const struct wish *wish = wishes; wish && path_is_under(path, SCRATCH); wish = wish->next)
        if (wish->kind == WISH_GRANTED && path_is_under(wish->name, path))
            return true;
    return false;
}

/* A program keeps its settings, caches and secrets together in a directory such as ~/.cargo, and
 * will want to write there. So it gets the settings alone. Returns false if there are none. */
static bool add_settings(struct line directory)
{
    glob_t found = {0};
    bool has_any = false;
    if (matches(SCRATCH "/.!(*/*)", directory.target) && !objection(&directory) &&
        !strpbrk(directory.source, "*?[\\"))
        glob(format("%s/*", directory.source), GLOB_MARK, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *file = format("%s", found.gl_pathv[i]);
        struct line line = {.source = file, .target = path_from(directory.target, basename(file))};
        if (!matches("*/", file) && is_worth_sharing(&line) && !objection(&line)) {
            add(line);
            has_any = true;
        }
    }
    globfree(&found);
    return has_any;
}

static void add_to_see(const struct policy *policy, const char *path)
{
    char real[PATH_MAX];
    struct line line = outside(policy, path);
    if (is_in_project(policy, path)) {
        wants_project = true;
        return;
    }
    if (!is_worth_sharing(&line) || view_hides(policy, path) || was_made_anew(path) ||
        !realpath(line.source, real))
        return;
    if (view_shows(policy, path)) { /* by a link, whose target may be missing */
        if (strcmp(real, line.source) == 0 || view_shows(policy, real))
            return;
        line.source = line.target = format("%s", real);
    }
    if (line.source == line.target && access(format("%s/", real), F_OK) != 0) /* a file */
        line.source = line.target = command_home(line.source);
    if (!add_settings(line))
        add(line);
}

/* A write that went into the jail's scratch space counts only below what it has missed. */
static void add_to_write(const struct policy *policy, const char *path, bool was_denied)
{
    for (size_t i = 0; !was_denied && i < line_count; i++)
        was_denied = path_is_under(path, lines[i].target) && !lines[i].objection;
    if (!was_denied || view_hides(policy, path))
        return;
    if (!is_in_project(policy, path) && access(outside(policy, path).source, F_OK) != 0)
        path = path_from(path, "..");
    char real[PATH_MAX];
    struct line line = outside(policy, path);
    /* A link in a share may be the prisoner's, so the line names what it leads to. */
    if (view_shows(policy, path) && realpath(line.source, real) && strcmp(real, line.source) != 0)
        line.source = line.target = path = format("%s", real);
    const struct share *share = view_share_at(policy, path);
    bool can_make_its_own = !share && path_is_under(path, SCRATCH);
    line.writable = true;
    if (is_in_project(policy, path))
        wants_project = true;
    else if (!can_make_its_own && !(share && share->writable) && is_worth_sharing(&line) &&
             eaccess(line.source, W_OK) == 0)
        add(line);
}

/* pip would install a package without its scripts, and next time call that complete. */
static void add_virtualenv_scripts(const struct policy *policy, const char *path)
{
    const char *packages = strstr(path, "/lib/python");
    const char *prefix = packages ? format("%.*s", (int)(packages - path), path) : NULL;
    if (prefix && access(format("%s/pyvenv.cfg", prefix), F_OK) == 0)
        add_to_write(policy, format("%s/bin", prefix), true);
}

static void print(FILE *out, const char *objected, const char *key, const char *value)
{
    if (!suggest_is_plain_text(value) || strchr(value, '"')) {
        fprintf(out, "# A policy cannot name %s\n", quoted(value));
        return;
    }
    const char *quote = strpbrk(value, " #;") ? "\"" : "";
    fprintf(out, "%s%s = %s%s%s%s%s\n", objected ? "# " : "", key, quote, value, quote,
            objected ? "  # " : "", objected ? objected : "");
}

static void print_hiding(const char *directory, FILE *out)
{
    for (const char *const *secret = secrets; *secret; secret++)
        if (access(format("%s/%s", directory, *secret), F_OK) == 0)
            print(out, NULL, "hide", format("%s/%s", directory, *secret));
}

static void print_share(const struct policy *policy, const struct line *line, FILE *out)
{
    const char *objected = line->objection;
    const struct share *old = view_share_at(policy, line->target);
    if (old && strcmp(old->target, line->target) == 0 && !objected)
        fputs("# The next line counts once you remove the one that shares this read-only.\n", out);
    char real[PATH_MAX];
    if (!objected && realpath(line->source, real) && strcmp(real, line->source) != 0)
        fprintf(out, "# The next line leads to %s\n", quoted(real));
    if (strcmp(line->source, line->target) == 0)
        print(out, objected, line->writable ? "rw" : "ro", line->source);
    else
        print(out, strchr(line->target, ':') ? "a mount cannot have a colon" : objected, "mount",
              format("%s:%s:%s", line->source, line->target, line->writable ? "rw" : "ro"));
    if (!objected)
        print_hiding(line->source, out);
}

static void print_socket(const struct policy *policy, const char *path, FILE *out)
{
    struct stat status;
    const struct share *share = view_share_at(policy, path);
    if (!(share && share->sockets) && !strstr(path, "/nscd/") && stat(path, &status) == 0 &&
        S_ISSOCK(status.st_mode))
        print(out, "a server outside can act for it", "unix", path);
}

static const char *objection_to_address(const char *address)
{
    if (matches("*:53", address))
        return "DNS reaches anywhere; name each host in a connect line instead";
    if (matches("?(udp:)@(169.254.*|\\[fe80:*|\\[fd00:ec2:*)", address))
        return "a link-local address may hand out credentials";
    return NULL;
}

static int by_target(const void *a, const void *b)
{
    return strcmp(((const struct line *)a)->target, ((const struct line *)b)->target);
}

void lesson_print(const struct policy *policy, FILE *out)
{
    wishes = learn_wishes(&is_whole);
    for (const struct wish *wish = wishes; wish; wish = wish->next)
        if (wish->kind == WISH_TO_SEE)
            add_to_see(policy, path_from("/", wish->name));
    for (const struct wish *wish = wishes; wish; wish = wish->next) {
        if (wish->kind == WISH_TO_WRITE || wish->kind == WISH_GRANTED)
            add_to_write(policy, path_from("/", wish->name), wish->kind == WISH_TO_WRITE);
        if (wish->kind == WISH_TO_WRITE)
            add_virtualenv_scripts(policy, wish->name);
    }
    qsort(lines, line_count, sizeof *lines, by_target);

    if (wants_project) {
        print(out, NULL, "project", "yes");
        print_hiding(path_from(NULL, "."), out);
    }
    for (size_t i = 0; i < line_count; i++)
        print_share(policy, &lines[i], out);
    for (const struct wish *wish = wishes; wish; wish = wish->next) {
        if (wish->kind == WISH_FOR_SOCKET)
            print_socket(policy, path_from("/", wish->name), out);
        if (wish->kind == WISH_FOR_ADDRESS)
            print(out, objection_to_address(wish->name), "connect", wish->name);
    }
    if (!is_whole)
        fputs("# It was denied more than this list holds.\n", out);
    if (fflush(out) != 0)
        die("cannot print the policy lines: %m");
}
