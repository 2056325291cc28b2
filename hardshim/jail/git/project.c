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
#include "hardshim/jail/git/git.h"

#include <dirent.h>
#include <libgen.h>
#include <string.h>
#include <unistd.h>

#define MAX_INCLUDED_FILES 100

static const char *project, *shared_repository; /* the latter lies outside, or is NULL */

/* Of the repository whose config is being read. */
static const char *hooks_base; /* where a relative core.hooksPath starts */
static const char *configured_work_tree;
static bool has_worktree_config;
static int included_files;

static void set(const char *key, const char *path)
{
    const char *cause = policy_set(key, path);
    if (cause)
        die("--project: %s: %s", quoted(path), cause);
}

static void protect(const char *path)
{
    paths_add_with_links(&policy.protected, path);
}

static bool is_shared(const char *real)
{
    return path_is_under(real, project) ||
           (shared_repository && path_is_under(real, shared_repository));
}

/* What is missing cannot be made read-only, so an empty one is made first. */
static void protect_or_create(const char *path, mode_t type)
{
    const char *real = resolve_path(path);
    if (is_shared(real) && access(real, F_OK) != 0)
        create_path(real, S_ISDIR(type));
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
            protect(git_path(path, entry->d_name));
    closedir(directory);
}

/* Includes are followed whatever their condition, since a jailed program can change the branch. */
static void protect_setting(const char *file, const char *key, const char *value)
{
    has_worktree_config |= git_key_is(key, "extensions.worktreeConfig");
    value = expand_home(format("%s", value), getenv("HOME"));
    if (!*value)
        return;
    if (git_key_is(key, "core.@(hooksPath|fsmonitor)"))
        remember_hooks_path(value);
    if (git_key_is(key, "include?(If).path")) {
        if (++included_files > MAX_INCLUDED_FILES)
            die("--project: %s includes too many files, or itself", quoted(file));
        const char *included = git_path(dirname(format("%s", file)), value);
        protect_or_create(included, S_IFREG);
        git_read_config(included, protect_setting);
    } else if (hooks_base && git_key_is(key, "core.fsmonitor")) {
        if (access(git_path(hooks_base, value), X_OK) == 0)
            protect(git_path(hooks_base, value));
    } else if (hooks_base && git_key_is(key, "core.hooksPath")) {
        protect_hooks(git_path(hooks_base, value));
        if (strcmp(basename(format("%s", value)), "_") == 0) /* husky's stubs run those above */
            protect_hooks(git_path(hooks_base, git_path(value, "..")));
    }
}

static void scan_global_configs(void)
{
    const char *base = getenv("XDG_CONFIG_HOME");
    const char *const files[] = {"/etc/gitconfig", getenv("GIT_CONFIG_SYSTEM"),
                                 getenv("GIT_CONFIG_GLOBAL"), "~/.gitconfig",
                                 git_path(base && *base ? base : "~/.config", "git/config")};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        if (files[i] && *files[i]) {
            const char *file = path_from(NULL, expand_home(files[i], getenv("HOME")));
            protect(file);
            git_read_config(file, protect_setting);
        }
}

/* `top` is where its hooks run, or NULL if that is not known here. */
static void protect_repository(const char *git, const char *top)
{
    const char *common = git_read_pointer(git, "commondir", "");
    const char *config = git_path(common ? common : git, "config"),
               *own = git_path(git, "config.worktree");
    if (common) {
        protect(git_path(git, "commondir"));
        protect(git_path(git, "gitdir"));
    }
    protect_hooks(git_path(common ? common : git, "hooks"));
    protect_or_create(config, S_IFREG);
    hooks_base = top;
    included_files = 0;
    has_worktree_config = git_has(git, "config.worktree");
    scan_global_configs();
    git_read_config(config, protect_setting);
    if (has_worktree_config)
        protect_or_create(own, S_IFREG);
    git_read_config(own, protect_setting);
}

static void protect_work_tree(const char *top)
{
    struct stat status;
    const char *entry = git_path(top, ".git"), *git = git_read_pointer(top, ".git", "gitdir: ");
    if (lstat(entry, &status) != 0)
        return;
    remember_work_tree(top);
    if (S_ISLNK(status.st_mode) && !git)
        paths_add_links_only(&policy.protected, entry);
    else if (!S_ISDIR(status.st_mode))
        protect(entry);
    if (is_git_directory(git ? git : entry))
        protect_repository(git ? git : entry, top);
}

static void protect_git_directory(const char *git)
{
    const char *work_tree = git_read_pointer(git, "gitdir", "");
    bool is_bare = !strstr(format("%s/", git), "/.git/");
    protect_repository(git, is_bare ? git : NULL);
    /* git in the jail would take a work tree that it cannot see for deleted, and prune it. */
    if (work_tree && !path_is_under(work_tree, project) && access(work_tree, F_OK) == 0)
        protect(git);
    /* With this file, git would take its hooks and config from another directory. No mount can keep
     * it out, as git would fail on the empty file beneath. */
    if (!git_has(git, "commondir"))
        strings_add(&policy.forbidden, git_path(git, "commondir"));
    remember_repository(git);
}

static void note_work_tree(const char *file, const char *key, const char *value)
{
    if (git_key_is(key, "core.worktree"))
        configured_work_tree = resolve_path(git_path(dirname(format("%s", file)), value));
}

/* The repository of a linked work tree or a submodule, if it lies outside and points back here. */
static const char *find_own_repository(void)
{
    const char *git = git_read_pointer(project, ".git", "gitdir: ");
    if (!git || path_is_under(git, project) || !is_git_directory(git))
        return NULL;
    const char *common = git_read_pointer(git, "commondir", ""),
               *back = git_read_pointer(git, "gitdir", "");
    if (common && back && strcmp(back, git_path(project, ".git")) == 0 &&
        path_is_under(git, common))
        return common;
    git_read_config(git_path(git, "config"), note_work_tree);
    if (!common && configured_work_tree && strcmp(configured_work_tree, project) == 0)
        return git;
    return NULL;
}

const char *project_share(void)
{
    project = path_from(NULL, ".");
    if (path_holds_home(project))
        die("--project would share all of %s; start in a project's own directory, or use --rw",
            quoted(project));
    set("rw", project);
    if (!policy.directory)
        set("chdir", project);
    shared_repository = find_own_repository();
    if (shared_repository) {
        set("rw", shared_repository);
        git_find_repositories(shared_repository, protect_git_directory, protect_work_tree);
    }
    git_find_repositories(project, protect_git_directory, protect_work_tree);
    for (const char *above = project; strcmp(above, "/") != 0;)
        protect_work_tree(above = parent_path(above));
    return project;
}
