#include "common/fs/fs.h"
#include "common/sys/sys.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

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

/* In doubt, the answer is yes. */
static bool overflow_uid_is_mapped(void)
{
    char map[256];
    if (!sys_read_text("/proc/self/uid_map", map, sizeof map) || strlen(map) == sizeof map - 1)
        return true;
    for (const char *at = map; *at;) {
        uint64_t first = next_number(&at);
        next_number(&at);
        uint64_t count = next_number(&at);
        if (first <= OVERFLOW_UID && OVERFLOW_UID < first + count)
            return true;
    }
    return false;
}

/* The machine's root owns /proc. Where it is mapped, as under systemd's PrivateUsers=, every
 * unmapped owner is a stranger. */
bool uid_may_be_root(uid_t uid)
{
    struct inode proc;
    return uid == 0 || (uid == OVERFLOW_UID && inode_at(AT_FDCWD, "/proc", 0, &proc) == 0 &&
                        proc.owner == OVERFLOW_UID && path_proc_is_mounted());
}

bool uid_is_root(uid_t uid)
{
    return uid == 0 || (uid_may_be_root(uid) && !overflow_uid_is_mapped());
}

/* CAP_DAC_OVERRIDE, which the second call tests for, holds only where the owner is mapped. */
bool directory_owner_is_unmapped(int dirfd, const char *path)
{
    return SYS(faccessat, dirfd, path, W_OK) == -EACCES &&
           SYS(faccessat, AT_FDCWD, "/proc/self/status", W_OK) == 0;
}

bool uid_is_set_id_caller(uid_t uid)
{
    return uid != 0 && process_is_set_id() && uid == sys_getuid();
}

bool uid_is_root_or_self(uid_t uid)
{
    return uid == 0 || (!uid_is_set_id_caller(uid) && (uid == sys_geteuid() || uid_is_root(uid)));
}
