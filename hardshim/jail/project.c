#include "hardshim/jail/project.h"

#include "hardshim/util/cli.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Submodules and linked work trees have such files too. */
#define GIT_DIRECTORIES ".git/{,modules/*/,modules/*/*/,worktrees/*/}"
#define GIT_FILES GIT_DIRECTORIES "{hooks,config,config.worktree,commondir}"

/* The git directories that have no commondir. Being pinned, they cannot be swapped for links. */
static struct watched {
    const char *path;
    mode_t mode;
    struct watched *next;
} * watched;

static void set(struct policy *policy, const char *key, const char *path)
{
    const char *cause = policy_set(policy, key, path, NULL);
    if (cause)
        die("--project: %s: %s", quoted(path), cause);
}

static void watch(const char *here, const char *config)
{
    char real[PATH_MAX];
    struct stat status;
    const char *directory = path_from(path_from(here, config), "..");
    if (!realpath(config, real) || strcmp(real, format("%s/config", directory)) != 0 ||
        stat(directory, &status) != 0 || access(format("%s/commondir", directory), F_OK) == 0)
        return;
    struct watched *entry = keep(malloc(sizeof *entry));
    *entry = (struct watched){directory, status.st_mode, watched};
    watched = entry;
}

void project_share(struct policy *policy)
{
    struct stat git = {0};
    glob_t found = {0};
    const char *here = path_from(NULL, ".");
    if (path_holds_home(here))
        die("--project would share all of %s; start in a project's own directory, or use --rw",
            quoted(here));
    set(policy, "rw", here);
    if (!policy->directory)
        set(policy, "chdir", here);
    if (lstat(".git", &git) == 0 && S_ISREG(git.st_mode))
        policy_protect(policy, ".git");
    /* What is missing cannot be made read-only. */
    if (S_ISDIR(git.st_mode))
        mkdir(".git/hooks", ACCESSPERMS);
    glob(GIT_FILES, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        policy_protect(policy, found.gl_pathv[i]);
        watch(here, found.gl_pathv[i]);
    }
    globfree(&found);
}

/* With a file commondir, git takes its hooks and config from another directory. No mount can keep
 * it out, as git would stumble over the empty file beneath. */
void project_check(void)
{
    for (const struct watched *at = watched; at; at = at->next) {
        const char *file = format("%s/commondir", at->path);
        chmod(at->path, at->mode & ALLPERMS);
        if (unlink(file) == 0)
            say("warning: removed %s, which would have given git other hooks", quoted(file));
        else if (errno != ENOENT && errno != EROFS)
            say("warning: do not run git before you have removed %s: %m", quoted(file));
    }
}
