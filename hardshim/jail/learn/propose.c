#include "hardshim/jail/learn/propose.h"

#include "hardshim/jail/learn/lines.h"
#include "hardshim/jail/learn/record.h"
#include "hardshim/jail/learn/risks.h"
#include "hardshim/jail/policy/command.h"
#include "hardshim/jail/policy/view.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/suggest_glob.h"

#include <dirent.h>
#include <fnmatch.h>
#include <fts.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define KERNEL_DIRECTORIES "/@(proc|sys|dev)?(/*)"
/* A policy can have 512 shares, two for a path with a link in it, and 64 KiB. */
#define MAX_SHARES 128
#define TOO_MANY_SECRETS "this holds too many secrets to hide one by one"
#define MAX_BYTES (24 << 10)

static struct lines lines;
static bool wants_project, is_complete;
static long printed_bytes;

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

/* The jail's home stands in for the caller's. */
static struct line line_for(const struct policy *policy, const char *path)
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
    return !matches("@(/|" SCRATCH "|?(/var)/tmp|?(/var)/run|" KERNEL_DIRECTORIES ")",
                    line->target) &&
           realpath(line->source, real) && !matches(KERNEL_DIRECTORIES, real) &&
           stat(real, &status) == 0 && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

/* A program that makes or fills a directory of its home does well with its own, as with a cache. */
static bool was_written_in_home(const char *path)
{
    return path_is_under(path, SCRATCH) && learn_has(WROTE_BELOW, path);
}

/* A tool keeps its settings, caches and secrets together in a directory such as ~/.cargo, and a
 * login may add a secret at any time. So only the settings that are there now are offered. Returns
 * false if there are none. */
static bool add_settings(struct line directory)
{
    bool has_any = false;
    DIR *list = is_tool_directory(directory.source) && !path_is_too_wide(directory.source)
                    ? opendir(directory.source)
                    : NULL;
    if (!list)
        return false;
    for (const struct dirent *entry; (entry = readdir(list));) {
        struct line line = {.source = path_from(directory.source, entry->d_name),
                            .target = path_from(directory.target, entry->d_name)};
        if (*entry->d_name != '.' && access(format("%s/", line.source), F_OK) != 0 &&
            is_worth_sharing(&line) && !risk_of_sharing(line.source, false)) {
            lines_add(&lines, line);
            has_any = true;
        }
    }
    closedir(list);
    return has_any;
}

static void add_to_read(const struct policy *policy, const char *path)
{
    char real[PATH_MAX];
    struct line line = line_for(policy, path);
    if (is_in_project(policy, path)) {
        wants_project = true;
        return;
    }
    if (!is_worth_sharing(&line) || view_hides(policy, path) || was_written_in_home(path) ||
        !realpath(line.source, real))
        return;
    if (view_shows(policy, path)) { /* by a link, whose target may be missing */
        if (strcmp(real, line.source) == 0 || view_shows(policy, real))
            return;
        line.source = line.target = format("%s", real);
    }
    if (line.source == line.target && access(format("%s/", real), F_OK) != 0) /* a file */
        line.source = line.target = command_prefix(line.source);
    if (!add_settings(line))
        lines_add(&lines, line);
}

/* A write into the jail's own home needs no line, unless a proposed read-only share would stop it.
 */
static bool is_below_proposed(const char *path, size_t proposed_count)
{
    for (size_t i = 0; i < proposed_count && i < MAX_SHARES; i++)
        if (path_is_under(path, lines.at[i].target) && !lines.at[i].risk)
            return true;
    return false;
}

static void add_to_write(const struct policy *policy, const char *path)
{
    if (view_hides(policy, path))
        return;
    if (!is_in_project(policy, path) && access(line_for(policy, path).source, F_OK) != 0)
        path = path_from(path, "..");
    char real[PATH_MAX];
    struct line line = line_for(policy, path);
    /* A link in a share may be the program's, so the line names what it leads to. */
    if (view_shows(policy, path) && realpath(line.source, real) && strcmp(real, line.source) != 0)
        line.source = line.target = path = format("%s", real);
    const struct share *share = view_share_at(policy, path);
    bool can_make_its_own = !share && path_is_under(path, SCRATCH);
    line.writable = true;
    if (is_in_project(policy, path))
        wants_project = true;
    else if (!can_make_its_own && !(share && share->writable) && is_worth_sharing(&line) &&
             eaccess(line.source, W_OK) == 0)
        lines_add(&lines, line);
}

/* pip would install a package without its scripts, and next time call that complete. */
static void add_virtualenv_scripts(const struct policy *policy, const char *path)
{
    const char *packages = strstr(path, "/lib/python");
    const char *prefix = packages ? format("%.*s", (int)(packages - path), path) : NULL;
    if (prefix && access(format("%s/pyvenv.cfg", prefix), F_OK) == 0)
        add_to_write(policy, format("%s/bin", prefix));
}

static void print(FILE *out, const char *risk, const char *key, const char *value)
{
    if (!suggest_is_plain_text(value) || strchr(value, '"')) {
        printed_bytes += fprintf(out, "# A policy cannot name %s\n", quoted(value));
        return;
    }
    const char *quote = strpbrk(value, " #;") ? "\"" : "";
    printed_bytes += fprintf(out, "%s%s = %s%s%s%s%s\n", risk ? "# " : "", key, quote, value, quote,
                             risk ? "  # " : "", risk ? risk : "");
}

static bool has_room(void)
{
    is_complete &= printed_bytes < MAX_BYTES;
    return printed_bytes < MAX_BYTES;
}

/* Prints the secrets in a directory as lines, or with no `out` returns how long those would be. */
static size_t hide_secrets(const char *directory, FILE *out)
{
    size_t size = 0;
    FTS *tree = allocated(fts_open((char *[]){(char *)directory, NULL},
                                   FTS_COMFOLLOW | FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL));
    for (FTSENT *entry; (entry = fts_read(tree));) {
        /* npm must be able to delete this one, and what is in it is public. */
        if (strcmp(entry->fts_name, "node_modules") == 0)
            fts_set(tree, entry, FTS_SKIP);
        if (entry->fts_info == FTS_DP || !is_known_secret(entry->fts_path + strlen(directory)))
            continue;
        fts_set(tree, entry, FTS_SKIP);
        size += sizeof "hide = " + entry->fts_pathlen;
        if (out)
            print(out, NULL, "hide", entry->fts_path);
    }
    fts_close(tree);
    return size;
}

/* .env is hidden even if it is missing, since a project often gets one later. */
static void print_project(FILE *out)
{
    const char *here = path_from(NULL, ".");
    bool has_many = hide_secrets(here, NULL) > MAX_BYTES / 4;
    print(out, has_many ? TOO_MANY_SECRETS : NULL, "project", "yes");
    if (!has_many)
        hide_secrets(here, out);
    if (access(".env", F_OK) != 0)
        print(out, NULL, "hide-try", path_from(here, ".env"));
}

static void print_share(const struct policy *policy, const struct line *line, FILE *out)
{
    const char *risk = line->risk;
    if (!risk && hide_secrets(line->source, NULL) > MAX_BYTES / 4)
        risk = TOO_MANY_SECRETS;
    if (line->merged)
        printed_bytes +=
            fprintf(out, "# The next line stands for %zu paths in it.\n", line->merged);
    const struct share *old = view_share_at(policy, line->target);
    if (old && strcmp(old->target, line->target) == 0 && !risk)
        fputs("# The next line counts once you remove the one that shares this read-only.\n", out);
    char real[PATH_MAX];
    if (!risk && realpath(line->source, real) && strcmp(real, line->source) != 0)
        printed_bytes += fprintf(out, "# The next line leads to %s\n", quoted(real));
    if (strcmp(line->source, line->target) == 0)
        print(out, risk, line->writable ? "rw" : "ro", line->source);
    else
        print(out, strchr(line->target, ':') ? "a mount cannot have a colon" : risk, "mount",
              format("%s:%s:%s", line->source, line->target, line->writable ? "rw" : "ro"));
    if (!risk)
        hide_secrets(line->source, out);
}

static void print_socket(const struct policy *policy, const char *path, FILE *out)
{
    struct stat status;
    const struct share *share = view_share_at(policy, path);
    if (!(share && share->sockets) && !strstr(path, "/nscd/") && stat(path, &status) == 0 &&
        S_ISSOCK(status.st_mode))
        print(out, "a server outside can act for it", "unix", path);
}

static void collect_lines(const struct policy *policy, const struct attempt *attempts)
{
    for (const struct attempt *at = attempts; at; at = at->next)
        if (at->kind == WROTE || at->kind == CREATED)
            for (const char *path = path_from("/", at->name);
                 path_is_under(path, SCRATCH) && !learn_has(WROTE_BELOW, path);
                 path = path_from(path, ".."))
                learn_record(WROTE_BELOW, path);
    for (const struct attempt *at = attempts; at; at = at->next)
        if (at->kind == NEED_READ)
            add_to_read(policy, path_from("/", at->name));
    lines_shorten(&lines);
    size_t proposed_count = lines.count;
    for (const struct attempt *at = attempts; at; at = at->next) {
        const char *path = path_from("/", at->name);
        if (at->kind == NEED_WRITE ||
            (at->kind == WROTE && is_below_proposed(path, proposed_count)))
            add_to_write(policy, path);
        if (at->kind == NEED_WRITE)
            add_virtualenv_scripts(policy, at->name);
    }
    lines_shorten(&lines);
}

void learn_print_policy(const struct policy *policy, FILE *out)
{
    const struct attempt *attempts = learn_attempts(&is_complete);
    collect_lines(policy, attempts);
    if (wants_project)
        print_project(out);
    is_complete &= lines.count <= MAX_SHARES;
    for (size_t i = 0; i < lines.count && i < MAX_SHARES && has_room(); i++)
        print_share(policy, &lines.at[i], out);
    printed_bytes /= 2; /* so that paths leave room for addresses */
    for (const struct attempt *at = attempts; at; at = at->next) {
        if (at->kind == NEED_SOCKET && has_room())
            print_socket(policy, path_from("/", at->name), out);
        if (at->kind == NEED_ADDRESS && has_room())
            print(out, risk_of_address(at->name), "connect", at->name);
    }
    if (!is_complete)
        fputs("# It was denied more than this list holds.\n", out);
    if (fflush(out) != 0)
        die("cannot print the policy lines: %m");
}
