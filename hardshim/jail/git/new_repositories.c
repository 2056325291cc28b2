/* The jail may make repositories, as builds do. But it can also list one as a submodule, and then a
 * plain "git status" above it runs what its config names. So when the jail has ended, the hooks of
 * a new repository, and a config with any setting that is not known to be harmless, are moved to
 * where git does not look. Nothing of them is deleted. */
#include "common/sys/sys.h"
#include "hardshim/jail/git/git.h"

#include <dirent.h>
#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* What git init, clone and remote write, and what scripts commonly add. */
#define HARMLESS_KEYS                                                                              \
    "@(core.@(repositoryFormatVersion|fileMode|bare|logAllRefUpdates|ignoreCase|symlinks|eol|"     \
    "autocrlf|sharedRepository|sparseCheckout?(Cone))|extensions.@(objectFormat|refStorage)|"      \
    "remote.@(url|pushUrl|fetch|tagOpt|mirror)|branch.@(remote|merge|rebase)|user.@(name|email)|"  \
    "submodule.@(url|active)|receive.denyNonFastForwards|commit.gpgSign|pull.rebase|gc.auto|"      \
    "init.defaultBranch|lfs.repositoryFormatVersion|advice.*)"

/* The git directories at launch. The jail cannot rename these, nor put others in their place. Each
 * has its mode as its value, or 0 if it had a commondir. */
static json_t *known;

static struct strings known_work_trees, relative_hooks_paths;
static const char *project;
static bool has_other_key;

void remember_repository(const char *git)
{
    known = known ? known : json_object();
    json_object_set_new_nocheck(known, git,
                                json_integer(git_has(git, "commondir") ? 0 : mode_of(git)));
}

void remember_work_tree(const char *top)
{
    strings_add(&known_work_trees, top);
}

void remember_hooks_path(const char *path)
{
    if (*path != '/' && !strings_have(&relative_hooks_paths, path))
        strings_add(&relative_hooks_paths, path);
}

/* Whether this git directory was protected from the jail, or is checked now. */
static bool is_covered(const char *git)
{
    return json_object_get(known, git) || (path_is_under(git, project) && is_git_directory(git));
}

static void note_key(const char *file, const char *key, const char *value)
{
    (void)file, (void)value;
    has_other_key |= !git_key_is(key, HARMLESS_KEYS);
}

/* A link may lead git elsewhere than it leads us, as one through /proc/self does. */
static bool may_name_commands(const char *config)
{
    struct stat status;
    if (lstat(config, &status) != 0)
        return errno != ENOENT;
    has_other_key = !S_ISREG(status.st_mode) || access(config, R_OK) != 0;
    git_read_config(config, note_key);
    return has_other_key;
}

static bool has_hooks(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return errno != ENOENT;
    DIR *directory = allocated(fdopendir(fd));
    const struct dirent *entry;
    while ((entry = readdir(directory)) && strchr(entry->d_name, '.'))
        continue; /* the samples have a dot in their names, and no hook does */
    closedir(directory);
    return entry != NULL;
}

/* Only the one that "git worktree add" writes. */
static bool has_usual_commondir(const char *git)
{
    char text[16];
    struct stat status;
    const char *file = git_path(git, "commondir");
    return lstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
           sys_read_text(file, text, sizeof text) && strcmp(text, "../..\n") == 0 &&
           is_covered(path_from(git, "../.."));
}

/* The new name is one that the jail could not have taken. */
static void set_aside(const char *directory, const char *name)
{
    struct stat status;
    const char *old = git_path(directory, name);
    char *new = format("%s/untrusted-XXXXXX", directory);
    for (const char *const *path = (const char *[]){directory, old, NULL}; *path; path++)
        if (lstat(*path, &status) == 0 && S_ISDIR(status.st_mode))
            chmod(*path, (status.st_mode & ALLPERMS) | S_IWUSR);
    if (mkdtemp(new) && rename(old, git_path(new, name)) == 0)
        say("warning: %s could make git run a command, and was moved into %s; read it before you "
            "move it back",
            quoted(old), quoted(new));
    else
        say("warning: do not run git before you have read %s, which cannot be moved: %m",
            quoted(old));
}

static void check_git_directory(const char *git)
{
    if (json_object_get(known, git))
        return;
    say("warning: the repository %s is new", quoted(git));
    if (git_has(git, "commondir") && !has_usual_commondir(git))
        set_aside(git, "commondir");
    if (has_hooks(git_path(git, "hooks")))
        set_aside(git, "hooks");
    if (may_name_commands(git_path(git, "config")))
        set_aside(git, "config");
    if (may_name_commands(git_path(git, "config.worktree")))
        set_aside(git, "config.worktree");
}

/* A relative core.hooksPath starts at whichever work tree git runs in, so it leads to the jail's
 * own files in a new one. And a .git may point to a repository in another share. */
static void check_work_tree(const char *top)
{
    struct stat status;
    const char *entry = git_path(top, ".git");
    if (strings_have(&known_work_trees, top) || lstat(entry, &status) != 0)
        return;
    const char *git = git_read_pointer(top, ".git", "gitdir: ");
    bool is_pointer = !S_ISDIR(status.st_mode) && status.st_size > 0;
    bool is_unsafe = is_pointer && !is_covered(git ? git : resolve_path(entry));
    for (size_t i = 0; i < relative_hooks_paths.count; i++)
        is_unsafe |= git_has(top, relative_hooks_paths.at[i]);
    if (is_unsafe)
        set_aside(top, ".git");
}

/* The watcher may have been stopped before it saw a last commondir. */
void check_new_repositories(const char *directory)
{
    const char *git;
    json_t *mode;
    json_object_foreach(known, git, mode)
    {
        if (!json_integer_value(mode))
            continue;
        chmod(git, json_integer_value(mode) & ALLPERMS);
        if (git_has(git, "commondir"))
            set_aside(git, "commondir");
    }
    project = directory;
    git_find_repositories(project, check_git_directory, check_work_tree);
}
