/* The mounts decide which files exist in the jail. Landlock closes the ways around them:
 *   - no file outside the jail's tree can be opened, say through /proc/self/fd, apart from the
 *     standard descriptors with the access that they already have;
 *   - no UNIX socket that was made outside can be reached, unless the policy lists it;
 *   - the program cannot bind or connect a TCP socket itself, if it may hold one from outside;
 *   - it cannot trace or signal the jail's first process.
 */
#include "common/sys/kernel.h"
#include "hardshim/jail/init/init.h"

#include <err.h>
#include <errno.h>
#include <unistd.h>

/* Debian 12's header ends at ABI 2. */
#define ACCESS_TRUNCATE (UINT64_C(1) << 14)
#define ACCESS_OF_ABI_2 (ACCESS_TRUNCATE - 1)
#define ACCESS_RESOLVE_UNIX (UINT64_C(1) << 16)
#define TCP_BIND_AND_CONNECT 3
#define ABSTRACT_SOCKETS_AND_SIGNALS 3

static bool allow(int ruleset, int fd, uint64_t access)
{
    struct landlock_path_beneath_attr rule = {.allowed_access = access, .parent_fd = fd};
    return syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

static void allow_path(int ruleset, const char *path, uint64_t access)
{
    int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd < 0 || !allow(ruleset, fd, access))
        err(CANNOT_START, "cannot add a shared path to the Landlock rules");
    close(fd);
}

/* Lets /dev/stdout and its like be opened. Landlock has no rules for pipes and sockets; see
 * stdin.c. */
static void allow_reopening(int ruleset, int fd, uint64_t handled)
{
    int flags = fcntl(fd, F_GETFL), mode = flags & O_ACCMODE;
    uint64_t access = 0;
    if (mode != O_WRONLY)
        access |= LANDLOCK_ACCESS_FS_READ_FILE;
    if (mode != O_RDONLY)
        access |= LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_TRUNCATE;
    if (!(flags & O_PATH) && !allow(ruleset, fd, access & handled) && errno != EBADFD)
        err(CANNOT_START, "cannot add descriptor %d to the Landlock rules", fd);
}

void landlock_enter(const struct start *start, char **sockets)
{
    int abi = start->landlock_abi;
    struct {
        uint64_t files, network, scopes;
    } handled = {.files = ACCESS_OF_ABI_2};
    if (abi >= LANDLOCK_WITH_TRUNCATE)
        handled.files |= ACCESS_TRUNCATE;
    if (abi >= LANDLOCK_WITH_UNIX)
        handled.files |= ACCESS_RESOLVE_UNIX;
    if (abi >= LANDLOCK_WITH_SCOPES)
        handled.scopes = ABSTRACT_SOCKETS_AND_SIGNALS;
    if (start->supervision >= SUPERVISE_BINDING)
        handled.network = TCP_BIND_AND_CONNECT;
    uint64_t ordinary = handled.files & ~ACCESS_RESOLVE_UNIX;
    int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (ruleset < 0)
        err(CANNOT_START, "cannot make Landlock rules");
    allow_path(ruleset, "/", ordinary);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        allow_reopening(ruleset, fd, ordinary);
    for (; abi >= LANDLOCK_WITH_UNIX && *sockets; sockets++)
        allow_path(ruleset, *sockets, ACCESS_RESOLVE_UNIX);
    if (syscall(SYS_landlock_restrict_self, ruleset, 0) != 0)
        err(CANNOT_START, "cannot enforce the Landlock rules");
    close(ruleset);
}
