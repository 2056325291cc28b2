#include "libtxn/xattrs.h"

#include "libtxn/contents.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>

#define ACCESS_ACL "system.posix_acl_access"

struct proc_path {
    char text[sizeof "/proc/thread-self/fd/2147483647/" + PATH_MAX];
};

static const char *path_to(struct node node, struct proc_path *path)
{
    snprintf(path->text, sizeof path->text, "/proc/thread-self/fd/%d/%s", node.parent, node.name);
    return path->text;
}

static ssize_t list_names(struct node node, char *names, size_t size)
{
    struct proc_path path;
    if (node.fd >= 0)
        return flistxattr(node.fd, names, size);
    return llistxattr(path_to(node, &path), names, size);
}

static ssize_t get_value(struct node node, const char *name, char *value, size_t size)
{
    struct proc_path path;
    if (node.fd >= 0)
        return fgetxattr(node.fd, name, value, size);
    return lgetxattr(path_to(node, &path), name, value, size);
}

struct attribute {
    const char *name;
    char value[XATTR_SIZE_MAX];
    size_t size;
};

static int set_value(struct node node, const struct attribute *attribute)
{
    struct proc_path path;
    if (node.fd >= 0)
        return fsetxattr(node.fd, attribute->name, attribute->value, attribute->size, 0);
    return lsetxattr(path_to(node, &path), attribute->name, attribute->value, attribute->size, 0);
}

static ssize_t list_size(struct node node)
{
    ssize_t size = list_names(node, NULL, 0);
    if (size < 0 && errno == EOPNOTSUPP)
        return 0;
    return size;
}

/* What to do with each attribute of a node. */
struct job {
    bool (*act)(const struct attribute *attribute, void *context);
    void *context;
    xattr_filter *is_left_out; /* may be NULL */
    struct xattr_name failed;
};

/* An attribute that has been removed since it was listed is no failure. */
static bool act_on(struct node node, const char *name, struct attribute *attribute, struct job *job)
{
    attribute->name = name;
    if (job->is_left_out && job->is_left_out(attribute->name))
        return true;
    ssize_t size = get_value(node, attribute->name, attribute->value, sizeof attribute->value);
    if (size < 0 && errno == ENODATA)
        return true;
    attribute->size = (size_t)size;
    if (size >= 0 && job->act(attribute, job->context))
        return true;
    snprintf(job->failed.text, sizeof job->failed.text, "%s", attribute->name);
    return false;
}

/* The ACL comes last: setting it may take away the right to set the other attributes. */
static bool for_each(struct node node, struct job *job)
{
    ssize_t size = list_size(node);
    if (size <= 0)
        return size == 0;
    char *names = malloc(XATTR_LIST_MAX);
    struct attribute *attribute = malloc(sizeof *attribute);
    bool ok = names && attribute && (size = list_names(node, names, XATTR_LIST_MAX)) >= 0;
    for (int is_acl = 0; is_acl <= 1; is_acl++)
        for (const char *name = names; ok && name < names + size; name += strlen(name) + 1)
            if ((strcmp(name, ACCESS_ACL) == 0) == is_acl)
                ok = act_on(node, name, attribute, job);
    free(names);
    free(attribute);
    return ok;
}

static bool node_has(const struct attribute *attribute, void *context)
{
    const struct node *node = context;
    char *value = malloc(attribute->size + 1);
    if (!value)
        return false;
    ssize_t size = get_value(*node, attribute->name, value, attribute->size + 1);
    bool same =
        size == (ssize_t)attribute->size && memcmp(value, attribute->value, attribute->size) == 0;
    free(value);
    return same;
}

/* A security label that we may not set is no failure if the node has that label already. */
static bool set(const struct attribute *attribute, void *context)
{
    const struct node *node = context;
    if (set_value(*node, attribute) == 0)
        return true;
    int error = errno;
    bool already = node_has(attribute, context);
    errno = error;
    return already;
}

bool xattrs_copy(struct node from, struct node to, xattr_filter *is_left_out,
                 struct xattr_name *failed)
{
    struct job job = {.act = set, .context = &to, .is_left_out = is_left_out};
    bool copied = for_each(from, &job);
    if (failed)
        *failed = job.failed;
    return copied;
}

bool xattrs_are_equal(struct node a, struct node b)
{
    return list_size(a) == list_size(b) &&
           for_each(a, &(struct job){.act = node_has, .context = &b});
}

static bool add_to_sum(const struct attribute *attribute, void *sum)
{
    uint64_t hash = fnv1a(1, attribute->name, strlen(attribute->name) + 1);
    *(uint64_t *)sum += fnv1a(hash, attribute->value, attribute->size);
    return true;
}

uint64_t xattrs_sum(struct node node)
{
    uint64_t sum = 0;
    for_each(node, &(struct job){.act = add_to_sum, .context = &sum});
    return sum;
}

bool xattrs_give_capabilities(struct node node)
{
    return get_value(node, "security.capability", NULL, 0) > 0;
}
