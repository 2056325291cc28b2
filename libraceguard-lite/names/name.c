#include "libraceguard-lite/names/name.h"

#include "common/fs/fs.h"
#include "common/sys/sys.h"
#include "common/sys/text.h"
#include "libraceguard-lite/names/sets.h"

#include <string.h>

/* Steps `*end` back over one component and returns its length; 0 at the start of the path. */
static size_t previous_component(const char *path, const char **end)
{
    while (*end > path && (*end)[-1] == '/')
        --*end;
    const char *after = *end;
    while (*end > path && (*end)[-1] != '/')
        --*end;
    return (size_t)(after - *end);
}

const char *name_last(const char *path)
{
    const char *last = strchr(path, '\0');
    previous_component(path, &last);
    return last;
}

char *name_take_prefix(const char *path, size_t length)
{
    char *prefix = length < SCRATCH_SIZE ? scratch_take() : NULL;
    if (prefix)
        *(char *)mempcpy(prefix, path, length) = '\0';
    return prefix;
}

/* Skips the components "." and ".." at the front. */
static const char *first_name(const char *path)
{
    for (;;) {
        while (*path == '/')
            path++;
        size_t dots = path[0] != '.' ? 0 : 1 + (path[1] == '.');
        if (dots == 0 || (path[dots] && path[dots] != '/'))
            return path;
        path += dots;
    }
}

bool name_starts_upward(const char *path)
{
    const char *first = first_name(path);
    return path[0] == '.' && memmem(path, (size_t)(first - path), "..", 2);
}

uint64_t name_hash(uint64_t seed, const char *path, size_t length)
{
    while (length > 1 && path[length - 1] == '/')
        length--;
    return hash_quickly(seed, path, length) | 1;
}

bool name_read_link(struct name name, struct link_on_disk *link)
{
    if (inode_at(name.dirfd, name.path, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, &link->inode) != 0)
        return false;
    char *text = scratch_take();
    long length = text ? SYS(readlinkat, name.dirfd, name.path, text, SCRATCH_SIZE) : 0;
    if (length > 0) {
        link->id = inode_link_id(&link->inode, text, (size_t)length);
        link->text_id = link_text_id(text, (size_t)length);
    }
    scratch_return(text);
    return length > 0;
}

/* Hashes up to `depth` components from the end, and returns where the first of them begins. A ".."
 * after a name counts as one, because that name may be a link. */
static const char *hash_tail(const char *path, uint64_t depth, uint64_t secret,
                             struct name_key *key, uint32_t *directories)
{
    const char *first = first_name(path), *at = strchr(first, '\0');
    uint64_t text = 0, count = 0;
    for (size_t length; count < depth && (length = previous_component(first, &at));) {
        if (length == 1 && *at == '.')
            continue;
        uint64_t hash =
            secret ? hash_bytes(secret + text, at, length) : hash_quickly(0, at, length);
        text = text * UINT64_C(0x9e3779b97f4a7c15) + hash;
        if (count++ && directories)
            bloom_add(directories, COMPONENT_FILTER_WORDS, (uint32_t)hash | 1);
    }
    key->text = text;
    key->depth = count;
    return at;
}

uint32_t name_tag(const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    if (*name && *name != '.')
        return (uint32_t)hash_quickly(0, name, strlen(name)) | 1;
    struct name_key last;
    hash_tail(path, 1, 0, &last, NULL);
    return (uint32_t)last.text | 1;
}

struct name_key name_spelling(const char *path, uint32_t *directories)
{
    struct name_key key = {.start = path[0] == '/' ? START_IS_ROOT : START_NOT_IDENTIFIED};
    hash_tail(path, UINT64_MAX, 0, &key, directories);
    return key;
}

/* The identity of what the name leads to up to `end`, or 0. */
static uint64_t identify(struct name name, const char *end)
{
    struct inode inode;
    char *prefix = name_take_prefix(name.path, (size_t)(end - name.path));
    bool found = prefix && inode_at(name.dirfd, prefix, AT_EMPTY_PATH, &inode) == 0;
    scratch_return(prefix);
    return found ? inode_identity(&inode) : 0;
}

static struct name_key spelling_of(struct name name, uint64_t secret)
{
    struct name_key key = {0};
    const char *first = hash_tail(name.path, UINT64_MAX, secret, &key, NULL);
    if (name.path[0] != '/')
        key.start = identify(name, first) | 1;
    return key;
}

struct name_key name_key(struct name name, uint64_t secret)
{
    struct name_key key = spelling_of(name, secret), last;
    const char *end = hash_tail(name.path, 1, secret, &last, NULL);
    bool lies_in_start = key.depth == 1 && key.start;
    uint64_t parent = lies_in_start ? key.start : identify(name, end);
    if (parent)
        key.entry = parent + last.text;
    return key;
}

/* The absolute name in a scratch buffer, or NULL. Only ".." at the front can be taken out. */
static char *take_absolute(struct name name)
{
    char *path = scratch_take();
    __auto_type join = strstr(first_name(name.path), "/..") ? path_absolute : path_physical;
    if (path && join(name.dirfd, name.path, path, SCRATCH_SIZE))
        return path;
    scratch_return(path);
    return NULL;
}

struct name_key name_absolute_key(struct name name, uint64_t secret)
{
    char *path = take_absolute(name);
    struct name_key key = spelling_of(path ? (struct name){AT_FDCWD, path} : name, secret);
    scratch_return(path);
    return key;
}

bool name_lies_in(const struct name_key *key, uint32_t tag, uint64_t directory)
{
    return ((uint32_t)(key->entry - directory) | 1) == tag;
}

static bool ends_as_spelled(struct name name, const struct name_key *key)
{
    struct name_key tail;
    const char *first = hash_tail(name.path, key->depth, 0, &tail, NULL);
    if (tail.text != key->text || tail.depth != key->depth)
        return false;
    if (key->start == START_IS_ROOT)
        return name.path[0] == '/' && first == first_name(name.path);
    return identify(name, first) == key->start;
}

bool name_is_spelled(struct name name, const struct name_key *key)
{
    if (ends_as_spelled(name, key))
        return true;
    char *path = name.path[0] == '/' ? NULL : take_absolute(name);
    bool spelled = path && ends_as_spelled((struct name){AT_FDCWD, path}, key);
    scratch_return(path);
    return spelled;
}

bool name_passes_through(struct name name, uint64_t identity)
{
    char *path = take_absolute(name);
    if (path)
        name = (struct name){AT_FDCWD, path};
    bool found = false;
    for (const char *end = strchr(name.path, '\0'); !found && previous_component(name.path, &end);)
        found = identify(name, end) == identity;
    scratch_return(path);
    return found;
}
