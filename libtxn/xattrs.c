#include "libtxn/xattrs.h"

#include <errno.h>
#include <linux/limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>

#define ACCESS_ACL "system.posix_acl_access"

struct route {
    char path[sizeof "/proc/thread-self/fd/2147483647/" + PATH_MAX];
};

static const char *route_to(struct node node, struct route *route)
{
    snprintf(route->path, sizeof route->path, "/proc/thread-self/fd/%d/%s", node.parent, node.name);
    return route->path;
}

#define ON(node, call, ...)                                                                        \
    ((node).fd >= 0 ? f##call((node).fd, __VA_ARGS__)                                              \
                    : l##call(route_to(node, &route), __VA_ARGS__))

struct attribute {
    const char *name;
    char value[XATTR_SIZE_MAX];
    size_t size;
};

typedef bool action(const struct attribute *attribute, void *context);

static ssize_t list_size(struct node node)
{
    struct route route;
    ssize_t size = ON(node, listxattr, NULL, 0);
    return size < 0 && errno == EOPNOTSUPP ? 0 : size;
}

/* The ACL comes last: setting it may take away the right to set the others. */
static bool for_each(struct node node, action *act, void *context)
{
    struct route route;
    ssize_t size = list_size(node);
    if (size <= 0)
        return size == 0;
    struct {
        char names[XATTR_LIST_MAX];
        struct attribute attribute;
    } *work = malloc(sizeof *work);
    bool ok = work && (size = ON(node, listxattr, work->names, sizeof work->names)) >= 0;
    for (int acl = 0; acl < 2; acl++) {
        for (ssize_t at = 0; ok && at < size; at += (ssize_t)strlen(work->names + at) + 1) {
            struct attribute *attribute = &work->attribute;
            attribute->name = work->names + at;
            if ((strcmp(attribute->name, ACCESS_ACL) == 0) != acl)
                continue;
            ssize_t length = ON(node, getxattr, attribute->name, attribute->value, XATTR_SIZE_MAX);
            attribute->size = (size_t)length;
            ok = length < 0 ? errno == ENODATA : act(attribute, context);
        }
    }
    free(work);
    return ok;
}

static bool has(const struct attribute *attribute, void *context)
{
    struct route route;
    const struct node *node = context;
    char *value = malloc(attribute->size + 1);
    bool same = value &&
                ON(*node, getxattr, attribute->name, value, attribute->size + 1) ==
                    (ssize_t)attribute->size &&
                memcmp(value, attribute->value, attribute->size) == 0;
    free(value);
    return same;
}

/* A security label may be right already, and not ours to set. */
static bool set(const struct attribute *attribute, void *context)
{
    struct route route;
    const struct node *node = context;
    if (ON(*node, setxattr, attribute->name, attribute->value, attribute->size, 0) == 0)
        return true;
    int error = errno;
    bool already = has(attribute, context);
    errno = error;
    return already;
}

bool xattrs_copy(struct node from, struct node to)
{
    return for_each(from, set, &to);
}

bool xattrs_are_equal(struct node a, struct node b)
{
    return list_size(a) == list_size(b) && for_each(a, has, &b);
}

static uint64_t absorb(uint64_t hash, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ (unsigned char)bytes[i]) * UINT64_C(0x100000001b3);
    return hash;
}

static bool add_to_sum(const struct attribute *attribute, void *sum)
{
    uint64_t hash = absorb(1, attribute->name, strlen(attribute->name) + 1);
    *(uint64_t *)sum += absorb(hash, attribute->value, attribute->size);
    return true;
}

uint64_t xattrs_sum(struct node node)
{
    uint64_t sum = 0;
    for_each(node, add_to_sum, &sum);
    return sum;
}

bool xattrs_give_capabilities(struct node node)
{
    struct route route;
    return ON(node, getxattr, "security.capability", NULL, 0) > 0;
}
