#include "libraceguard-lite/names/made.h"

#include "common/config/settings.h"
#include "common/sys/hash.h"
#include "common/sys/process.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/names/sets.h"

#include <string.h>

bool made_link(struct name name, const char *text)
{
    struct inode link;
    if (!rule_is_on(RULE_OWN_LINK) || inode_at(name.dirfd, name.path, AT_SYMLINK_NOFOLLOW, &link))
        return true;
    return set_add(SET_OWN_LINKS, inode_link_mark(&link, text, strlen(text)));
}

bool made_any_link(void)
{
    return !set_is_empty(SET_OWN_LINKS);
}

bool made_link_with(uint64_t mark)
{
    return set_has(SET_OWN_LINKS, mark);
}

/* The receiver may get the same inode number for something else, which must not pass as the gift.
 */
static uint64_t gift_key(const struct inode *entry, uid_t receiver)
{
    return hash_pair(inode_identity(entry), (uint64_t)(entry->mode & S_IFMT) << 32 | receiver);
}

/* A key with the receiver in it matches nothing if the chown fails. */
void made_gift(struct name name, int flags, uid_t receiver)
{
    struct inode entry;
    if (rule_is_on(RULE_SQUATTER) && receiver != UNKNOWN_UID && !uid_is_trusted(receiver) &&
        inode_at(name.dirfd, name.path, flags, &entry) == 0 &&
        (uid_is_trusted(entry.owner) || made_and_gave_away(&entry)))
        set_add(SET_GIFTS, gift_key(&entry, receiver));
}

void made_entry(struct name name)
{
    struct inode entry;
    if (!rule_is_on(RULE_SQUATTER))
        return;
    uid_t maker = sys_geteuid();
    if (maker != 0 && (process_is_set_id() || maker != sys_getuid()) &&
        inode_at(name.dirfd, name.path, AT_SYMLINK_NOFOLLOW, &entry) == 0)
        set_add(SET_GIFTS, gift_key(&entry, maker));
}

bool made_and_gave_away(const struct inode *entry)
{
    return set_has(SET_GIFTS, gift_key(entry, entry->owner));
}
