#include "common/fs/trust.h"

#include "common/fs/inode.h"
#include "common/fs/path.h"
#include "common/sys/process.h"
#include "common/sys/sys.h"

#include <string.h>

/* What the kernel reports for an owner that a user namespace has no name for. */
#define OVERFLOW_UID 65534

static uint64_t next_number(const char **text)
{
    uint64_t number = 0;
    while (**text && (**text < '0' || **text > '9'))
        ++*text;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = number * 10 + (uint64_t)(**text - '0');
    return number;
}

/* Where the machine's root, who owns /proc, is one of the nameless, it cannot be told from the
 * others. Where it has a name, as under systemd's PrivateUsers=, they are all strangers. */
static bool root_is_nameless(void)
{
    char map[256];
    struct inode proc;
    if (!path_proc_is_mounted() || inode_at(AT_FDCWD, "/proc", 0, &proc) != 0 ||
        proc.owner != OVERFLOW_UID || !sys_read_text("/proc/self/uid_map", map, sizeof map) ||
        strlen(map) == sizeof map - 1)
        return false;
    for (const char *at = map; *at;) {
        uint64_t first = next_number(&at);
        next_number(&at);
        uint64_t count = next_number(&at);
        if (first <= OVERFLOW_UID && OVERFLOW_UID < first + count)
            return false;
    }
    return true;
}

bool uid_is_root(uid_t uid)
{
    return uid == 0 || (uid == OVERFLOW_UID && root_is_nameless());
}

bool uid_is_set_id_caller(uid_t uid)
{
    return uid != 0 && process_is_set_id() && uid == sys_getuid();
}

bool uid_is_root_or_self(uid_t uid)
{
    return uid == 0 || (!uid_is_set_id_caller(uid) && (uid == sys_geteuid() || uid_is_root(uid)));
}
