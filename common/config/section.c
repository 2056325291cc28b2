/* A section may weaken a guard, so no user may be able to aim it at another program:
 *
 * - A name that leads here through links counts only if nobody untrusted can change where it leads.
 * - A set-id program can be hard-linked to a name of its caller's choice, so there the
 *   executable's own path must pass the same test.
 */
#include "common/config/config.h"
#include "common/fs/fs.h"
#include "common/fs/walk.h"
#include "common/sys/sys.h"
#include "common/sys/text.h"

#include <string.h>

static bool is_safe_step(const struct walk *walk)
{
    return !directory_is_exposed(&walk->directory) &&
           (walk->inode.trusted || !S_ISLNK(walk->inode.mode));
}

/* This needs no descriptor, of which a set-id program's caller may have left us none. */
static bool leads_safely_to(const char *path, const struct inode *program)
{
    struct walk walk = {
        .start = AT_FDCWD, .path = path, .trusts = uid_is_root_or_self, .follows_last = true};
    bool safe = walk_to_end(&walk, is_safe_step) == 0 && inode_same(&walk.inode, program);
    walk_end(&walk);
    return safe;
}

static enum section_match match(const char *name, const char *executable, const char *way)
{
    struct inode program, named;
    bool literal = !strpbrk(name, "*?[\\");
    bool by_name = glob_match(name, executable);
    if (by_name && !process_distrusts_environment())
        return SECTION_OURS;
    if (!by_name && (!literal || inode_at(AT_FDCWD, name, 0, &named) != 0))
        return SECTION_OTHER;
    if (inode_at(AT_FDCWD, way, 0, &program) != 0)
        return SECTION_UNKNOWN;
    if (!by_name && !inode_same(&named, &program))
        return SECTION_OTHER;
    return leads_safely_to(by_name ? executable : name, &program) ? SECTION_OURS : SECTION_UNSAFE;
}

enum section_match config_match_section(const char *name, const char *program)
{
    if (program)
        return *program ? match(name, program, program) : SECTION_OTHER;
    char *executable = scratch_take();
    bool known = executable && path_of_executable(executable, SCRATCH_SIZE);
    enum section_match result = known ? match(name, executable, "/proc/self/exe") : SECTION_UNKNOWN;
    scratch_return(executable);
    return result;
}
