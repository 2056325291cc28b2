#include "libraceguard-lite/names/approvals.h"

#include "common/sys/sys.h"
#include "libraceguard-lite/names/sets.h"

#include <unistd.h>

/* A name of one component has the same key as spelled and as an entry. */
struct keys {
    uint64_t spelled, absolute, entry;
};

static struct keys keys_of(struct name name)
{
    struct name_key key = name_key(name, set_secret());
    struct name_key absolute = name_absolute_key(name, set_secret());
    return (struct keys){key.start + key.text, absolute.start + absolute.text, key.entry};
}

/* A false approval would deny the program its own file. So the entry is not recorded: the caller
 * may have swapped the directory since access() returned. */
static void approve(enum set set, const struct keys *keys)
{
    set_add(set, keys->spelled);
    set_add(set, keys->absolute);
}

void approvals_add(struct name name, int mode)
{
    if (!(mode & (R_OK | W_OK)) || !process_is_set_id() || sys_getuid() == 0)
        return;
    struct keys keys = keys_of(name);
    if (mode & R_OK)
        approve(SET_READABLE, &keys);
    if (mode & W_OK)
        approve(SET_WRITABLE, &keys);
}

bool approvals_exist(void)
{
    return !set_is_empty(SET_READABLE) || !set_is_empty(SET_WRITABLE);
}

static bool is_approved(enum set set, const struct keys *keys)
{
    return set_has_overflowed(set) || set_has(set, keys->spelled) || set_has(set, keys->absolute) ||
           set_has(set, keys->entry);
}

int approvals_used(struct name name, int flags)
{
    if (!approvals_exist() || (flags & O_PATH) || sys_getuid() == 0)
        return 0;
    struct keys keys = keys_of(name);
    int access = flags & O_ACCMODE, rights = 0;
    if (access != O_WRONLY && is_approved(SET_READABLE, &keys))
        rights |= R_OK;
    if ((access != O_RDONLY || (flags & O_TRUNC)) && is_approved(SET_WRITABLE, &keys))
        rights |= W_OK;
    return rights;
}
