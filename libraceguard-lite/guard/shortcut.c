#include "libraceguard-lite/guard/shortcut.h"

#include "common/config/settings.h"
#include "common/fs/walk.h"
#include "common/sys/hash.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/names/made.h"

#include <linux/magic.h>
#include <string.h>

#define MAX_LINKS 8
#define HINT_COUNT 16

/* Hashes of paths that were trusted links. A wrong or lost one costs only time. */
static uint32_t hints[HINT_COUNT];
static unsigned hints_made;

static uint32_t hint_for(const char *path, size_t length)
{
    return (uint32_t)hash_bytes(0, path, length) | 1;
}

static uint32_t *find_hint(uint32_t hint)
{
    for (uint32_t *place = hints; place < hints + HINT_COUNT; place++)
        if (*place == hint)
            return place;
    return NULL;
}

void shortcut_note(const char *link)
{
    uint32_t hint = hint_for(link, strlen(link));
    if (!find_hint(hint))
        hints[hints_made++ % HINT_COUNT] = hint;
}

/* Returns the length of the text, or 0 unless the kernel would follow a trusted link by its text.
 * The link is pinned, so that the owner and the text are those of one link. */
static size_t read_trusted_link(struct name name, char *text, size_t size)
{
    int fd = sys_pin_without_links(name.dirfd, name.path, O_NOFOLLOW);
    if (fd < 0)
        return 0;
    struct inode link;
    struct statfs64 system = {0};
    long length = 0;
    if (inode_of(fd, &link) == 0 && S_ISLNK(link.mode) && uid_is_trusted(link.owner) &&
        sys_fstatfs(fd, &system) == 0 && system.f_type != PROC_SUPER_MAGIC &&
        !(system.f_flags & MOUNT_NOSYMFOLLOW))
        length = SYS(readlinkat, fd, "", text, size);
    sys_close(fd);
    /* The text of a link that only the kernel can follow has not the link's size. */
    if (length > 0 && (uint64_t)length == link.size)
        return (size_t)length;
    return 0;
}

/* Replaces the link that ends at `slash`. */
static bool replace_link(int dirfd, struct shortcut *shortcut, char *slash)
{
    char text[sizeof shortcut->path], *path = shortcut->path;
    *slash = '\0';
    size_t length = read_trusted_link((struct name){dirfd, path}, text, sizeof text);
    size_t kept = (size_t)(name_last(path) - path);
    *slash = '/';
    if (length && text[0] == '/')
        kept = 0;
    size_t rest = strlen(slash) + 1;
    if (!length || kept + length + rest > sizeof shortcut->path)
        return false;
    memmove(path + kept + length, slash, rest);
    memcpy(path + kept, text, length);
    return true;
}

static bool replace_first_link(int dirfd, struct shortcut *shortcut)
{
    char *path = shortcut->path;
    const char *last = name_last(path);
    for (char *slash = strchr(path + 1, '/'); slash && slash < last;
         slash = strchr(slash + 1, '/')) {
        uint32_t *hint = find_hint(hint_for(path, (size_t)(slash - path)));
        if (hint && replace_link(dirfd, shortcut, slash))
            return true;
        if (hint)
            *hint = 0;
    }
    return false;
}

bool shortcut_find(struct name name, struct shortcut *shortcut)
{
    if (!hints_made || made_any_link())
        return false;
    if (!name.path[0] || !memccpy(shortcut->path, name.path, '\0', sizeof shortcut->path))
        return false;
    int replaced = 0;
    while (replaced < MAX_LINKS && replace_first_link(name.dirfd, shortcut))
        replaced++;
    return replaced > 0;
}
