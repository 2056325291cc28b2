#include "libraceguard-lite/names/made.h"

#include "common/config/settings.h"
#include "common/sys/sys.h"
#include "common/sys/text.h"
#include "libraceguard-lite/names/sets.h"

#include <string.h>

/* symlink() gives no descriptor, and another process may have moved the new link by now. Its inode
 * is then unknown, so every link with its text has to count as made here. */
bool made_remember_link(struct name name, const char *text)
{
    if (!rule_is_on(RULE_OWN_LINK))
        return true;
    struct link_on_disk link;
    struct inode target;
    uint64_t text_id = link_text_id(text, strlen(text));
    int pin = sys_open(name.dirfd, name.path, O_PATH | O_NOFOLLOW, 0);
    bool is_link = pin >= 0 && name_read_link((struct name){pin, ""}, &link);
    if (pin >= 0)
        sys_close(pin);
    if (!is_link || link.text_id != text_id || link.inode.owner != sys_geteuid())
        return set_add(SET_OWN_LINKS, text_id);
    if (!set_is_empty(SET_OWN_DIRECTORIES) && inode_at(name.dirfd, name.path, 0, &target) == 0 &&
        set_has(SET_OWN_DIRECTORIES, inode_identity(&target)))
        set_add(SET_OWN_DIRECTORIES, hash_pair(link.id, inode_identity(&target)));
    return set_add(SET_OWN_LINKS, link.id);
}

bool made_any_link(void)
{
    return !set_is_empty(SET_OWN_LINKS);
}

bool made_link(uint64_t id, uint64_t text_id)
{
    return set_has(SET_OWN_LINKS, id) || set_has(SET_OWN_LINKS, text_id);
}

void made_remember_directory(struct name name, int fstatat_flags)
{
    struct inode file;
    if (rule_is_on(RULE_OWN_LINK) && inode_at(name.dirfd, name.path, fstatat_flags, &file) == 0 &&
        S_ISDIR(file.mode))
        set_add(SET_OWN_DIRECTORIES, inode_identity(&file));
}

bool made_link_to_own_directory(uint64_t id, const struct inode *directory)
{
    return set_has(SET_OWN_DIRECTORIES, hash_pair(id, inode_identity(directory)));
}

bool squatters_matter(void)
{
    return rule_is_on(RULE_SQUATTER) || rule_is_on(RULE_SQUATTER_READ);
}

/* The receiver may get the same inode number for something else, which must not pass as ours. */
static uint64_t owner_key(const struct inode *entry, uid_t receiver)
{
    return hash_pair(inode_identity(entry), (uint64_t)(entry->mode & S_IFMT) << 32 | receiver);
}

/* A key with the receiver in it matches nothing if the chown fails. */
void made_remember_chown(struct name name, int fstatat_flags, uid_t receiver)
{
    struct inode entry;
    if (receiver != UNKNOWN_UID && squatters_matter() && !uid_is_trusted(receiver) &&
        inode_at(name.dirfd, name.path, fstatat_flags, &entry) == 0 &&
        (uid_is_trusted(entry.owner) || made_and_gave_away(&entry)))
        set_add(SET_GIVEN_AWAY, owner_key(&entry, receiver));
}

/* An open with O_CREAT may have met an older file. One with a second link is surely not new. */
void made_remember_entry(struct name name)
{
    struct inode entry;
    if (!squatters_matter())
        return;
    uid_t maker = sys_geteuid();
    if (maker != 0 && (process_is_set_id() || maker != sys_getuid()) &&
        inode_at(name.dirfd, name.path, AT_SYMLINK_NOFOLLOW, &entry) == 0 &&
        (S_ISDIR(entry.mode) || entry.links == 1))
        set_add(SET_GIVEN_AWAY, owner_key(&entry, maker));
}

bool made_and_gave_away(const struct inode *entry)
{
    return set_has(SET_GIVEN_AWAY, owner_key(entry, entry->owner));
}
