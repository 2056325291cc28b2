#include "libtxn/xattrs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>

#define ACCESS_ACL "system.posix_acl_access"

struct proc_path {
    char text[sizeof "/proc/thread-self/fd/2147483647/" + NAME_MAX];
};

static struct proc_path path_to(struct node node)
{
    struct proc_path path;
    snprintf(path.text, sizeof path.text, "/proc/thread-self/fd/%d/%s", node.parent, node.name);
    return path;
}

static ssize_t list_names(struct node node, char *names, size_t size)
{
    ssize_t length = node.fd >= 0 ? flistxattr(node.fd, names, size)
                                  : llistxattr(path_to(node).text, names, size);
    return length < 0 && errno == EOPNOTSUPP ? 0 : length;
}

static ssize_t get_value(struct node node, const char *name, char *value, size_t size)
{
    if (node.fd >= 0)
        return fgetxattr(node.fd, name, value, size);
    return lgetxattr(path_to(node).text, name, value, size);
}

/* The attributes of a node. After next_attribute(), `name`, `value` and `size` give one. */
struct attributes {
    struct node node;
    char names[XATTR_LIST_MAX + 1], value[XATTR_SIZE_MAX], other_value[XATTR_SIZE_MAX];
    const char *name;
    ssize_t size; /* -1, with errno, if the value cannot be read */
};

/* Returns NULL if there are none, and then `*ok` is false if that is due to an error. */
static struct attributes *list_attributes(struct node node, bool *ok)
{
    ssize_t length = list_names(node, NULL, 0);
    struct attributes *all = length > 0 ? malloc(sizeof *all) : NULL;
    *ok = length == 0 || (all && (length = list_names(node, all->names, XATTR_LIST_MAX)) >= 0);
    if (!all || !*ok) {
        free(all);
        return NULL;
    }
    all->names[length] = '\0';
    all->node = node;
    all->name = NULL;
    return all;
}

/* An attribute that has been removed since it was listed is left out. */
static bool next_attribute(struct attributes *all)
{
    while (all && *(all->name = all->name ? strchr(all->name, '\0') + 1 : all->names)) {
        all->size = get_value(all->node, all->name, all->value, sizeof all->value);
        if (all->size >= 0 || errno != ENODATA)
            return true;
    }
    return false;
}

static bool has_attribute(struct node node, struct attributes *one)
{
    return one->size >= 0 &&
           get_value(node, one->name, one->other_value, sizeof one->other_value) == one->size &&
           memcmp(one->value, one->other_value, (size_t)one->size) == 0;
}

/* A security label that we may not set is no failure if the node has that label already. */
static bool set_attribute(struct node node, struct attributes *one)
{
    if (one->size < 0)
        return false;
    if ((node.fd >= 0 ? fsetxattr(node.fd, one->name, one->value, one->size, 0)
                      : lsetxattr(path_to(node).text, one->name, one->value, one->size, 0)) == 0)
        return true;
    int error = errno;
    bool has_it = has_attribute(node, one);
    errno = error;
    return has_it;
}

/* The ACL comes last: setting it may take away the right to set the other attributes. */
bool xattrs_copy(struct node from, struct node to, xattr_filter *is_left_out,
                 struct xattr_name *failed)
{
    bool ok;
    struct attributes *all = list_attributes(from, &ok);
    for (int is_acl = 0; all && ok && is_acl <= 1; is_acl++)
        for (all->name = NULL; ok && next_attribute(all);)
            if ((strcmp(all->name, ACCESS_ACL) == 0) == is_acl)
                ok = (is_left_out && is_left_out(all->name)) || set_attribute(to, all);
    if (failed)
        snprintf(failed->text, sizeof failed->text, "%s", all ? all->name : "");
    free(all);
    return ok;
}

bool xattrs_are_equal(struct node a, struct node b)
{
    bool equal;
    struct attributes *all = list_attributes(a, &equal);
    while (equal && next_attribute(all))
        equal = has_attribute(b, all);
    free(all);
    return equal && list_names(a, NULL, 0) == list_names(b, NULL, 0);
}

uint64_t xattrs_sum(struct node node)
{
    uint64_t sum = 0;
    struct attributes *all = list_attributes(node, &(bool){false});
    while (next_attribute(all) && all->size >= 0)
        sum += fnv1a(fnv1a(1, all->name, strlen(all->name) + 1), all->value, (size_t)all->size);
    free(all);
    return sum;
}

bool xattrs_give_capabilities(struct node node)
{
    return get_value(node, "security.capability", NULL, 0) > 0;
}
