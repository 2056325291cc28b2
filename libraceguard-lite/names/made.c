#include "libraceguard-lite/names/made.h"

#include "common/config/settings.h"
#include "common/sys/hash.h"
#include "common/sys/process.h"
#include "common/sys/scratch.h"
#include "common/sys/sys.h"
#include "common/sys/text.h"
#include "libraceguard-lite/names/sets.h"

#include <string.h>
#include <sys/random.h>

/* Whether `name` is a link of ours that holds `text`. The pin ties the text to the inode. */
static bool find_own_link(struct name name, const char *text, size_t length, struct inode *link)
{
    int pin = sys_open(name.dirfd, name.path, O_PATH | O_NOFOLLOW, 0);
    if (pin < 0)
        return false;
    char *found = scratch_take();
    bool same = found && inode_of(pin, link) == 0 && link->owner == sys_geteuid() &&
                SYS(readlinkat, pin, "", found, SCRATCH_SIZE) == (long)length &&
                memcmp(found, text, length) == 0;
    scratch_return(found);
    sys_close(pin);
    return same;
}

/* symlink() gives no descriptor, and another process may have moved the new link by now. Its inode
 * is then unknown, so every link with its text has to count as made here. */
bool made_link(struct name name, const char *text)
{
    if (!rule_is_on(RULE_OWN_LINK))
        return true;
    struct inode link;
    size_t length = strlen(text);
    if (find_own_link(name, text, length, &link))
        return set_add(SET_OWN_LINKS, inode_link_mark(&link, text, length));
    return set_add(SET_OWN_LINKS, link_text_mark(text, length));
}

bool made_any_link(void)
{
    return !set_is_empty(SET_OWN_LINKS);
}

bool made_link_with(uint64_t mark, uint64_t text_mark)
{
    return set_has(SET_OWN_LINKS, mark) || set_has(SET_OWN_LINKS, text_mark);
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

static bool may_remap_owners(int directory)
{
    static const uint32_t types[] = {0x6969 /* NFS */,      0x65735546 /* FUSE */,
                                     0xff534d42 /* CIFS */, 0xfe534d42 /* SMB 2 */,
                                     0x01021997 /* 9P */,   0x786f4256 /* VirtualBox */,
                                     0x4d44 /* FAT */,      0x2011bab0 /* exFAT */};
    struct statfs64 system = {0};
    sys_fstatfs(directory, &system);
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if ((uint32_t)system.f_type == types[i])
            return true;
    return false;
}

static uid_t owner_of_a_new_file(int directory)
{
    char name[32];
    uint64_t random = 0;
    SYS(getrandom, &random, sizeof random, GRND_NONBLOCK);
    struct text text = text_in(name, sizeof name);
    text_add(&text, ".hardshim-");
    text_add_number(&text, random, 16);
    if (sandbox_forbids(SYS_unlinkat))
        return UNKNOWN_UID;
    int fd = sys_open(directory, name, O_WRONLY | O_CREAT | O_EXCL, 0);
    if (fd < 0)
        return UNKNOWN_UID;
    struct inode file;
    int error = inode_of(fd, &file);
    sys_close(fd);
    SYS(unlinkat, directory, name, 0);
    return error ? UNKNOWN_UID : file.owner;
}

bool made_files_go_to(uid_t owner, struct name directory)
{
    struct inode inode;
    bool is_ours = false;
    int fd = sys_open(directory.dirfd, directory.path, O_PATH | O_DIRECTORY, 0);
    if (fd < 0)
        return false;
    if (may_remap_owners(fd) && inode_of(fd, &inode) == 0) {
        uint64_t key = hash_pair(inode_identity(&inode), (uint64_t)sys_geteuid() << 32 | owner);
        is_ours = set_has(SET_MAPPED_OWNERS, key);
        if (!is_ours && !set_has(SET_OTHER_OWNERS, key)) {
            uid_t found = owner_of_a_new_file(fd);
            is_ours = found == owner;
            if (found != UNKNOWN_UID)
                set_add(is_ours ? SET_MAPPED_OWNERS : SET_OTHER_OWNERS, key);
        }
    }
    sys_close(fd);
    return is_ours;
}
