/* git runs commands that its hooks and config name, and the user will run git in the project
 * outside the jail. So every repository that is in the project at launch, or around it, has these
 * made read-only:
 *   - its hooks, what they link to, and the directory that core.hooksPath names;
 *   - its config files, and those that they include;
 *   - the files that tell git where those are: .git, commondir and gitdir.
 *
 * An earlier jail may have written any other file here. So nothing outside the project is shared
 * unless a file out there points back at the project.
 */
#include "hardshim/jail/policy/project.h"

#include "common/sys/sys.h"
#include "hardshim/jail/policy/git_config.h"
#include "hardshim/util/cli.h"

#include <dirent.h>
#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct policy *policy;
static const char *project, *shared_repository; /* the latter lies outside, or is NULL */

/* Of the repository whose config is being read. */
static const char *hooks_base; /* where a relative core.hooksPath starts */
static const char *configured_work_tree;
static bool has_worktree_config;

/* The git directories at launch. Being pinned, they cannot be swapped for others. */
static struct repository {
    const char *path;
    mode_t mode;
    bool has_commondir;
    struct repository *next;
} * repositories;

static void set(const char *key, const char *path)
{
    const char *cause = policy_set(policy, key, path, NULL);
    if (cause)
        die("--project: %s: %s", quoted(path), cause);
}

static void protect(const char *path)
{
    paths_add_with_links(&policy->protected, path);
}

static const char *join(const char *directory, const char *name)
{
    return *name == '/' ? name : format("%s/%s", directory, name);
}

static bool has(const char *directory, const char *name)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", directory, name) < PATH_MAX &&
           faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool is_shared(const char *real)
{
    return path_is_under(real, project) ||
           (shared_repository && path_is_under(real, shared_repository));
}

/* The real path that a one-line file of git's names after `prefix`, or NULL. */
static const char *read_pointer(const char *directory, const char *name, const char *prefix)
{
    char text[PATH_MAX];
    struct stat status;
    const char *file = join(directory, name);
    if (stat(file, &status) != 0 || !S_ISREG(status.st_mode) ||
        !sys_read_text(file, text, sizeof text) || strncmp(text, prefix, strlen(prefix)) != 0)
        return NULL;
    text[strcspn(text, "\r\n")] = '\0';
    return resolve_path(join(directory, text + strlen(prefix)));
}

/* What is missing cannot be made read-only, so an empty one is made first. */
static void protect_or_create(const char *path, mode_t type)
{
    const char *real = resolve_path(path);
    if (is_shared(real) && access(real, F_OK) != 0) {
        for (const char *slash = real; (slash = strchr(slash + 1, '/'));)
            mkdir(format("%.*s", (int)(slash - real), real), ACCESSPERMS);
        S_ISDIR(type) ? mkdir(real, ACCESSPERMS) : mknod(real, S_IFREG | DEFFILEMODE, 0);
    }
    protect(path);
}

static void protect_hooks(const char *path)
{
    protect_or_create(path, S_IFDIR);
    DIR *directory = opendir(path);
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (*entry->d_name != '.' && (entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN))
            protect(join(path, entry->d_name));
    closedir(directory);
}

static void protect_setting(const char *key, const char *value)
{
    if (strcmp(key, "path") == 0) {
        protect_or_create(value, S_IFREG);
    } else if (hooks_base && strcasecmp(key, "fsmonitor") == 0) {
        if (access(join(hooks_base, value), X_OK) == 0)
            protect(join(hooks_base, value));
    } else if (strcasecmp(key, "worktreeConfig") == 0) {
        has_worktree_config = true;
    } else if (hooks_base && strcasecmp(key, "hooksPath") == 0) {
        const char *hooks = format("%s", join(hooks_base, value));
        protect_hooks(hooks);
        if (strcmp(basename(hooks), "_") == 0) /* husky's stubs run the scripts one level up */
            protect_hooks(join(hooks, ".."));
    }
}

static void scan_global_configs(void)
{
    const char *base = getenv("XDG_CONFIG_HOME");
    const char *const files[] = {"/etc/gitconfig", getenv("GIT_CONFIG_SYSTEM"),
                                 getenv("GIT_CONFIG_GLOBAL"), "~/.gitconfig",
                                 join(base && *base ? base : "~/.config", "git/config")};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        if (files[i] && *files[i]) {
            const char *file = path_from(NULL, policy_expand_home(files[i]));
            protect(file);
            git_config_scan(file, protect_setting);
        }
}

/* `top` is where its hooks run, or NULL if that is not known here. */
static void protect_repository(const char *git, const char *top)
{
    const char *common = read_pointer(git, "commondir", "");
    const char *config = join(common ? common : git, "config"), *own = join(git, "config.worktree");
    if (common) {
        protect(join(git, "commondir"));
        protect(join(git, "gitdir"));
    }
    protect_hooks(join(common ? common : git, "hooks"));
    protect_or_create(config, S_IFREG);
    hooks_base = top;
    has_worktree_config = has(git, "config.worktree");
    scan_global_configs();
    git_config_scan(config, protect_setting);
    if (has_worktree_config)
        protect_or_create(own, S_IFREG);
    git_config_scan(own, protect_setting);
}

static bool is_git_directory(const char *path)
{
    return has(path, "HEAD") &&
           (has(path, "commondir") || (has(path, "objects") && has(path, "refs")));
}

static void protect_work_tree(const char *top)
{
    struct stat status;
    const char *entry = join(top, ".git"), *git = read_pointer(top, ".git", "gitdir: ");
    if (lstat(entry, &status) != 0)
        return;
    if (S_ISLNK(status.st_mode) && !git)
        paths_add_links_only(&policy->protected, entry);
    else if (!S_ISDIR(status.st_mode))
        protect(entry);
    if (is_git_directory(git ? git : entry))
        protect_repository(git ? git : entry, top);
}

static void protect_git_directory(const char *git)
{
    struct stat status;
    const char *work_tree = read_pointer(git, "gitdir", "");
    bool is_bare = !strstr(format("%s/", git), "/.git/");
    protect_repository(git, is_bare ? git : NULL);
    /* git in the jail would take a work tree that it cannot see for deleted, and prune it. */
    if (work_tree && !path_is_under(work_tree, project) && access(work_tree, F_OK) == 0)
        protect(git);
    if (stat(git, &status) == 0) {
        struct repository *entry = keep(malloc(sizeof *entry));
        *entry = (struct repository){git, status.st_mode, has(git, "commondir"), repositories};
        repositories = entry;
    }
}

/* `on_work_tree` may be NULL. */
static void find_repositories(const char *directory, void (*on_git_directory)(const char *git),
                              void (*on_work_tree)(const char *top))
{
    FTS *tree = allocated(fts_open((char *[]){(char *)directory, NULL},
                                   FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL));
    for (FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_DP)
            continue;
        if (on_work_tree && strcmp(entry->fts_name, ".git") == 0)
            on_work_tree(path_from(entry->fts_path, ".."));
        if (strcmp(entry->fts_name, "HEAD") == 0 &&
            is_git_directory(path_from(entry->fts_path, "..")))
            on_git_directory(path_from(entry->fts_path, ".."));
    }
    fts_close(tree);
}

static void note_work_tree(const char *key, const char *value)
{
    if (strcasecmp(key, "worktree") == 0)
        configured_work_tree = format("%s", value);
}

/* The repository of a linked work tree or a submodule, if it lies outside and points back here. */
static const char *find_own_repository(void)
{
    const char *git = read_pointer(project, ".git", "gitdir: ");
    if (!git || path_is_under(git, project) || !is_git_directory(git))
        return NULL;
    const char *common = read_pointer(git, "commondir", ""),
               *back = read_pointer(git, "gitdir", "");
    if (common && back && strcmp(back, join(project, ".git")) == 0 && path_is_under(git, common))
        return common;
    git_config_scan(join(git, "config"), note_work_tree);
    if (!common && configured_work_tree &&
        strcmp(resolve_path(join(git, configured_work_tree)), project) == 0)
        return git;
    return NULL;
}

void project_share(struct policy *jail_policy)
{
    policy = jail_policy;
    project = path_from(NULL, ".");
    if (path_holds_home(project))
        die("--project would share all of %s; start in a project's own directory, or use --rw",
            quoted(project));
    set("rw", project);
    if (!policy->directory)
        set("chdir", project);
    shared_repository = find_own_repository();
    if (shared_repository) {
        set("rw", shared_repository);
        find_repositories(shared_repository, protect_git_directory, protect_work_tree);
    }
    find_repositories(project, protect_git_directory, protect_work_tree);
    for (const char *above = project; strcmp(above, "/") != 0;)
        protect_work_tree(above = path_from(above, ".."));
}

static void warn_if_new(const char *git)
{
    for (const struct repository *at = repositories; at; at = at->next)
        if (strcmp(at->path, git) == 0)
            return;
    say("warning: the repository %s is new; read its config and hooks before you run git in or "
        "above it",
        quoted(git));
}

/* With a file commondir, git takes its hooks and config from another directory. No mount can keep
 * that file out, as git would fail on the empty one beneath. */
void project_check(void)
{
    for (const struct repository *at = repositories; at; at = at->next) {
        if (at->has_commondir)
            continue;
        const char *file = join(at->path, "commondir");
        chmod(at->path, at->mode & ALLPERMS);
        if (unlink(file) == 0)
            say("warning: removed %s, which would have given git other hooks", quoted(file));
        else if (errno != ENOENT && errno != EROFS)
            say("warning: do not run git before you have removed %s: %m", quoted(file));
    }
    find_repositories(project, warn_if_new, NULL);
}
