/* Turns the attempts into lines: first what was missing, then what could not be written. */
#include "hardshim/jail/learn/learn.h"
#include "hardshim/util/suggest_glob.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

#define KERNEL_DIRECTORIES "/@(proc|sys|dev)?(/*)"
/* A policy can have 512 shares, two for a path with a link in it, and 64 KiB. */
#define MAX_SHARES 128
#define MAX_BYTES (24 << 10)

static struct strings attempts[ATTEMPT_KINDS];
static bool wants_project, is_complete;
static size_t read_only_count;
static FILE *out;
static long printed_bytes;

/* The jail's home stands in for the caller's. */
static struct line line_for(const char *path)
{
    const struct share *share = view_share_at(path);
    if (share && !share->alias)
        return (struct line){.source = view_source_of(path), .target = path};
    if (path_is_under(path, SCRATCH) && getenv("HOME"))
        return (struct line){.source = path_moved(path, SCRATCH, getenv("HOME")), .target = path};
    return (struct line){.source = path, .target = path};
}

/* Until it is told where to start, the jail's home stands in for the working directory too. */
static bool is_in_project(const char *path)
{
    return !policy.directory && matches_glob(SCRATCH "/?*", path) && !view_share_at(path) &&
           access(path + strlen(SCRATCH "/"), F_OK) == 0 && !path_is_too_wide(path_from(NULL, "."));
}

/* Programs do without the kernel's own directories, and the jail has some of its own. */
static bool is_worth_sharing(const struct line *line)
{
    mode_t mode = mode_of(line->source);
    return (S_ISREG(mode) || S_ISDIR(mode)) &&
           !matches_glob("@(/|" SCRATCH "|?(/var)/tmp|?(/var)/run|" KERNEL_DIRECTORIES ")",
                         line->target) &&
           !matches_glob(KERNEL_DIRECTORIES, path_real(line->source));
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
        if (*entry->d_name != '.' && !S_ISDIR(mode_of(line.source)) && is_worth_sharing(&line) &&
            !risk_of_sharing(line.source, false)) {
            lines_add(line);
            has_any = true;
        }
    }
    closedir(list);
    return has_any;
}

/* A program that makes or fills a directory of its home does well with its own, as with a cache. */
static void add_to_read(const char *path)
{
    struct line line = line_for(path);
    if (is_in_project(path)) {
        wants_project = true;
        return;
    }
    if (!is_worth_sharing(&line) || view_hides(path) || was_written_in_home(path))
        return;
    const char *real = path_real(line.source);
    if (view_shows(path)) { /* by a link, whose target may be missing */
        if (strcmp(real, line.source) == 0 || view_shows(real))
            return;
        line.source = line.target = real;
    }
    if (line.source == line.target && !S_ISDIR(mode_of(real)))
        line.source = line.target = command_prefix(line.source);
    if (!add_settings(line))
        lines_add(line);
}

static void add_to_write(const char *path)
{
    if (view_hides(path))
        return;
    if (!is_in_project(path) && access(line_for(path).source, F_OK) != 0)
        path = parent_path(path);
    struct line line = line_for(path);
    /* A link in a share may be the program's, so the line names what it leads to. */
    if (view_shows(path) && strcmp(path_real(line.source), line.source) != 0)
        line.source = line.target = path = path_real(line.source);
    const struct share *share = view_share_at(path);
    bool can_make_its_own = !share && path_is_under(path, SCRATCH);
    line.writable = true;
    if (is_in_project(path))
        wants_project = true;
    else if (!can_make_its_own && !(share && share->writable) && is_worth_sharing(&line) &&
             eaccess(line.source, W_OK) == 0)
        lines_add(line);
}

/* A write into the jail's own home needs no line, unless a proposed share would stop it. */
static void add_if_below_read_only(const char *path)
{
    for (size_t i = 0; i < read_only_count && i < MAX_SHARES; i++)
        if (path_is_under(path, lines[i].target) && !lines[i].risk)
            add_to_write(path);
}

/* pip would install a package without its scripts, and next time call that complete. */
static void add_virtualenv_scripts(const char *path)
{
    const char *packages = strstr(path, "/lib/python");
    const char *prefix = packages ? format("%.*s", (int)(packages - path), path) : NULL;
    if (prefix && access(format("%s/pyvenv.cfg", prefix), F_OK) == 0)
        add_to_write(format("%s/bin", prefix));
}

static void print(const char *risk, const char *key, const char *value)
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

/* Lists the well-known secrets in a directory. Returns a risk if they would take too much room. */
static const char *find_secrets(const char *directory, struct strings *secrets)
{
    size_t size = 0;
    FTS *tree = walk_tree(directory, FTS_COMFOLLOW | FTS_NOSTAT);
    for (FTSENT *entry; size <= MAX_BYTES / 4 && (entry = fts_read(tree));) {
        /* npm must be able to delete this one, and what is in it is public. */
        if (strcmp(entry->fts_name, "node_modules") == 0)
            fts_set(tree, entry, FTS_SKIP);
        if (entry->fts_info == FTS_DP || !is_known_secret(entry->fts_path + strlen(directory)))
            continue;
        fts_set(tree, entry, FTS_SKIP);
        size += sizeof "hide = " + entry->fts_pathlen;
        strings_add(secrets, entry->fts_path);
    }
    fts_close(tree);
    return size > MAX_BYTES / 4 ? "this holds too many secrets to hide one by one" : NULL;
}

/* .env is hidden even if it is missing, since a project often gets one later. */
static void print_project(void)
{
    const char *here = path_from(NULL, ".");
    struct strings secrets = {0};
    const char *risk = find_secrets(here, &secrets);
    print(risk, "project", "yes");
    for (size_t i = 0; !risk && i < secrets.count; i++)
        print(NULL, "hide", secrets.at[i]);
    if (access(".env", F_OK) != 0)
        print(NULL, "hide-try", path_from(here, ".env"));
}

static void print_share(const struct line *line)
{
    struct strings secrets = {0};
    const char *risk = line->risk ? line->risk : find_secrets(line->source, &secrets);
    if (line->merged)
        printed_bytes +=
            fprintf(out, "# The next line stands for %zu paths in it.\n", line->merged);
    const struct share *old = view_share_at(line->target);
    if (old && strcmp(old->target, line->target) == 0 && !risk)
        fputs("# The next line counts once you remove the one that shares this read-only.\n", out);
    if (!risk && strcmp(path_real(line->source), line->source) != 0)
        printed_bytes +=
            fprintf(out, "# The next line leads to %s\n", quoted(path_real(line->source)));
    if (strcmp(line->source, line->target) == 0)
        print(risk, line->writable ? "rw" : "ro", line->source);
    else
        print(strchr(line->target, ':') ? "a mount cannot have a colon" : risk, "mount",
              format("%s:%s:%s", line->source, line->target, line->writable ? "rw" : "ro"));
    for (size_t i = 0; !risk && i < secrets.count; i++)
        print(NULL, "hide", secrets.at[i]);
}

static void print_socket(const char *path)
{
    const struct share *share = view_share_at(path_real(path));
    if (!(share && share->sockets) && !strstr(path, "/nscd/") && S_ISSOCK(mode_of(path)) &&
        has_room())
        print("a server outside can act for it", "unix", path);
}

static void print_address(const char *address)
{
    if (has_room())
        print(risk_of_address(address), "connect", address);
}

static void for_each(enum attempt kind, void (*act)(const char *name))
{
    for (size_t i = 0; i < attempts[kind].count; i++)
        act(attempts[kind].at[i]);
}

static void collect_lines(void)
{
    for_each(WROTE, note_write_in_home);
    for_each(CREATED, note_write_in_home);
    for_each(NEED_READ, add_to_read);
    lines_shorten();
    read_only_count = line_count;
    for_each(WROTE, add_if_below_read_only);
    for_each(NEED_WRITE, add_to_write);
    for_each(NEED_WRITE, add_virtualenv_scripts);
    lines_shorten();
}

void learn_print_policy(FILE *stream)
{
    out = stream;
    is_complete = learn_take_attempts(attempts);
    collect_lines();
    if (wants_project)
        print_project();
    is_complete &= line_count <= MAX_SHARES;
    for (size_t i = 0; i < line_count && i < MAX_SHARES && has_room(); i++)
        print_share(&lines[i]);
    printed_bytes /= 2; /* so that paths leave room for addresses */
    for_each(NEED_ADDRESS, print_address);
    for_each(NEED_SOCKET, print_socket);
    if (!is_complete)
        fputs("# It was denied more than this list holds.\n", out);
    if (fflush(out) != 0)
        die("cannot print the policy lines: %m");
}
