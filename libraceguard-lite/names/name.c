#include "libraceguard-lite/names/name.h"

#include "common/fs/path.h"
#include "common/sys/hash.h"
#include "common/sys/scratch.h"

#include <fcntl.h>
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
        path += strspn(path, "/");
        size_t dots = strspn(path, ".");
        if (dots == 0 || dots > 2 || (path[dots] && path[dots] != '/'))
            return path;
        path += dots;
    }
}

/* Hashes up to `depth` components from the end, and returns where the first of them begins. A ".."
 * after a name counts as one, because that name may be a link. */
static const char *hash_tail(const char *path, uint64_t depth, uint64_t secret,
                             struct name_key *key)
{
    const char *first = first_name(path), *at = strchr(first, '\0');
    *key = (struct name_key){.text = secret};
    for (size_t length; key->depth < depth && (length = previous_component(first, &at));) {
        if (length > 1 || *at != '.') {
            key->text = hash_bytes(key->text, at, length);
            key->depth++;
        }
    }
    return at;
}

uint32_t name_tag(const char *path)
{
    struct name_key last;
    hash_tail(path, 1, 0, &last);
    return (uint32_t)last.text | 1;
}

/* The identity of what the name leads to up to `end`, or 0. */
static uint64_t identify(struct name name, const char *end, struct inode *inode)
{
    char *prefix = name_take_prefix(name.path, (size_t)(end - name.path));
    bool found = prefix && inode_at(name.dirfd, prefix, AT_EMPTY_PATH, inode) == 0;
    scratch_return(prefix);
    if (!found)
        return 0;
    return inode_identity(inode);
}

static struct name_key spelling_of(struct name name, uint64_t secret, struct inode *start)
{
    struct name_key key;
    const char *first = hash_tail(name.path, UINT64_MAX, secret, &key);
    if (name.path[0] != '/')
        key.start = identify(name, first, start) | 1;
    return key;
}

struct name_key name_key(struct name name, uint64_t secret, struct inode *directory)
{
    struct name_key key = spelling_of(name, secret, directory), last;
    const char *end = hash_tail(name.path, 1, secret, &last);
    bool lies_in_start = key.depth == 1 && key.start;
    uint64_t parent = lies_in_start ? key.start : identify(name, end, directory);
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
    struct inode unused;
    char *path = take_absolute(name);
    struct name_key key = spelling_of(path ? (struct name){AT_FDCWD, path} : name, secret, &unused);
    scratch_return(path);
    return key;
}

bool name_lies_in(const struct name_key *key, uint32_t tag, uint64_t directory)
{
    return ((uint32_t)(key->entry - directory) | 1) == tag;
}

static bool ends_as_spelled(struct name name, const struct name_key *key)
{
    struct inode unused;
    struct name_key tail;
    const char *first = hash_tail(name.path, key->depth, 0, &tail);
    if (tail.text != key->text || tail.depth != key->depth)
        return false;
    if (!key->start)
        return name.path[0] == '/' && first == first_name(name.path);
    return identify(name, first, &unused) == key->start;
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
    struct inode unused;
    char *path = take_absolute(name);
    if (path)
        name = (struct name){AT_FDCWD, path};
    bool found = false;
    for (const char *end = strchr(name.path, '\0'); !found && previous_component(name.path, &end);)
        found = identify(name, end, &unused) == identity;
    scratch_return(path);
    return found;
}
