/* Takes trusted links to directories, such as /var/run or `current`, out of a path, so that the
 * kernel can resolve it.
 *
 * Why it is safe: all that is remembered is where to look. Each use pins the link, and reads its
 * owner and text from that one descriptor. Only a link that no rule watches is replaced, and the
 * kernel refuses any link that is left.
 */
#include "common/config/settings.h"
#include "common/fs/walk.h"
#include "common/sys/sys.h"
#include "common/sys/text.h"
#include "libraceguard-lite/guard/call.h"
#include "libraceguard-lite/names/made.h"

#include <limits.h>
#include <string.h>

#define MAX_LINKS 8
#define HINT_COUNT 16

/* Hashes of paths that were trusted links. A wrong or lost one costs only time. */
static uint32_t hints[HINT_COUNT];
static unsigned hints_made;

static uint32_t hint_for(const char *path, size_t length)
{
    return (uint32_t)hash_quickly(0, path, length) | 1;
}

static uint32_t *find_hint(uint32_t hint)
{
    for (unsigned i = 0; i < HINT_COUNT && i < hints_made; i++)
        if (hints[i] == hint)
            return &hints[i];
    return NULL;
}

void trusted_links_note(const char *link)
{
    uint32_t hint = hint_for(link, strlen(link));
    if (!find_hint(hint))
        hints[hints_made++ % HINT_COUNT] = hint;
}

/* Returns the length of the text, or 0 unless the kernel would follow the link by its text. */
static size_t read_unwatched_link(struct name name, char text[PATH_MAX])
{
    int fd = sys_pin_without_links(name.dirfd, name.path, O_NOFOLLOW);
    if (fd < 0)
        return 0;
    struct inode link;
    struct statfs64 system = {0};
    long result = 0;
    if (inode_of(fd, &link) == 0 && S_ISLNK(link.mode) && uid_is_trusted(link.owner) &&
        sys_fstatfs(fd, &system) == 0 && system.f_type != PROC_SUPER_MAGIC &&
        !(system.f_flags & MOUNT_NOSYMFOLLOW))
        result = SYS(readlinkat, fd, "", text, PATH_MAX);
    sys_close(fd);
    size_t length = result > 0 && (uint64_t)result == link.size ? (size_t)result : 0;
    if (made_any_link() &&
        made_link(inode_link_id(&link, text, length), link_text_id(text, length)))
        return 0;
    return length;
}

/* Replaces the link that ends at `slash`. The buffer's second half takes its text. */
static bool replace_link(int dirfd, char *path, char *slash)
{
    char *text = path + PATH_MAX;
    *slash = '\0';
    size_t length = read_unwatched_link((struct name){dirfd, path}, text);
    size_t kept = length && text[0] == '/' ? 0 : (size_t)(name_last(path) - path);
    *slash = '/';
    size_t rest = strlen(slash) + 1;
    if (!length || kept + length + rest > PATH_MAX)
        return false;
    memmove(path + kept + length, slash, rest);
    memcpy(path + kept, text, length);
    return true;
}

static bool replace_first_link(int dirfd, char *path)
{
    const char *last = name_last(path);
    for (char *slash = strchr(path + 1, '/'); slash && slash < last;
         slash = strchr(slash + 1, '/')) {
        uint32_t *hint = find_hint(hint_for(path, (size_t)(slash - path)));
        if (hint && replace_link(dirfd, path, slash))
            return true;
        if (hint)
            *hint = 0;
    }
    return false;
}

char *trusted_links_replace(struct name name)
{
    _Static_assert(2 * PATH_MAX <= SCRATCH_SIZE, "a buffer holds a path and a link's text");
    char *path = hints_made ? name_take_prefix(name.path, strlen(name.path)) : NULL;
    int replaced = 0;
    while (path && replaced < MAX_LINKS && replace_first_link(name.dirfd, path))
        replaced++;
    if (replaced)
        return path;
    if (path)
        scratch_return(path);
    return NULL;
}
