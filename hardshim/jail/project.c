#include "hardshim/jail/project.h"

#include "hardshim/cli.h"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

/* Submodules and linked work trees have such files too. */
#define GIT_FILES                                                                                  \
    ".git/{,modules/*/,modules/*/*/,worktrees/*/}{hooks,config,config.worktree,commondir}"
#define REDIRECTION ".git/commondir"

static bool is_watched;

static void set(struct policy *policy, const char *key, const char *path)
{
    const char *cause = policy_set(policy, key, path, NULL);
    if (cause)
        die("--project: %s: %s", quoted(path), cause);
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
        set(policy, "ro", ".git");
    /* What is missing cannot be made read-only. */
    if (S_ISDIR(git.st_mode))
        mkdir(".git/hooks", ACCESSPERMS);
    glob(GIT_FILES, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        set(policy, "ro-try", found.gl_pathv[i]);
    globfree(&found);
    is_watched = S_ISDIR(git.st_mode) && access(REDIRECTION, F_OK) != 0;
}

/* With that file, git takes its hooks and config from another directory. No mount can keep it out,
 * as git would stumble over the empty file beneath. */
void project_check(void)
{
    if (is_watched && unlink(REDIRECTION) == 0)
        say("warning: the jail wrote " REDIRECTION
            ", which would give git other hooks; it is removed");
}
