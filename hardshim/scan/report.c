/* A group is one owner's links to one target. Links to installed software, as every Python virtual
 * environment has, are seldom written through: each owner's form one group, and come last. */
#include "hardshim/scan/report.h"

#include "hardshim/util/cli.h"
#include "hardshim/util/json.h"
#include "hardshim/util/path.h"
#include "hardshim/util/suggest.h"
#include "hardshim/util/suggest_risk.h"

#include <stdio.h>
#include <string.h>

static bool leads_to_software(const struct unfair_link *link)
{
    static const char *const places[] = {
        "/bin",         "/lib",           "/lib64",        "/sbin",        "/usr/bin",
        "/usr/include", "/usr/lib",       "/usr/lib64",    "/usr/libexec", "/usr/sbin",
        "/usr/share",   "/usr/local/bin", "/usr/local/lib"};
    for (size_t i = 0; link->target && i < sizeof places / sizeof *places; i++)
        if (path_is_under(link->target, places[i]))
            return true;
    return false;
}

static const char *target_of(const struct unfair_link *link)
{
    return link->target ? link->target : "?";
}

static int by_group(const struct unfair_link *a, const struct unfair_link *b)
{
    int order = leads_to_software(a) - leads_to_software(b);
    if (!order)
        order = (a->owner > b->owner) - (a->owner < b->owner);
    return order || leads_to_software(a) ? order : strcmp(target_of(a), target_of(b));
}

static int by_group_and_name(const void *left, const void *right)
{
    const struct unfair_link *a = left, *b = right;
    int order = by_group(a, b);
    return order ? order : strcmp(a->link, b->link);
}

void links_sort(struct links *links)
{
    if (!links->count)
        return;
    qsort(links->items, links->count, sizeof *links->items, by_group_and_name);
    size_t kept = 1;
    for (size_t i = 1; i < links->count; i++)
        if (by_group_and_name(&links->items[kept - 1], &links->items[i]) != 0)
            links->items[kept++] = links->items[i];
    links->count = kept;
}

static size_t group_size(const struct links *links, size_t first)
{
    size_t end = first + 1;
    while (end < links->count && by_group(&links->items[first], &links->items[end]) == 0)
        end++;
    return end - first;
}

void links_print(const struct links *links, bool in_groups)
{
    size_t lines = 0;
    for (size_t i = 0, size; i < links->count; i += size, lines++) {
        const struct unfair_link *link = &links->items[i];
        size = in_groups ? group_size(links, i) : 1;
        printf("%s -> %s (owner %u)", quoted(link->link), quoted(target_of(link)), link->owner);
        if (size > 1)
            printf(", and %zu more to %s", size - 1,
                   leads_to_software(link) ? "installed software" : "the same target");
        putchar('\n');
    }
    say("links through which root's changes would be refused: %zu%s", links->count,
        lines < links->count ? "; --all lists each" : "");
}

void links_print_json(const struct links *links, bool complete)
{
    json_t *list = allocated(json_array());
    for (size_t i = 0; i < links->count; i++) {
        const struct unfair_link *link = &links->items[i];
        json_array_append_new(list,
                              json_pack("{so so sI}", "link", json_text(link->link), "target",
                                        json_text(link->target), "owner", (json_int_t)link->owner));
    }
    json_print(json_pack("{si sb so}", "version", 1, "complete", complete, "links", list));
}

void links_suggest(const struct links *links)
{
    struct suggestions list = {0};
    for (size_t i = 0, size; i < links->count; i += size) {
        const struct unfair_link *link = &links->items[i];
        const char *origin =
            format("a link of %s, found on disk", quoted(account_name(link->owner)));
        size = leads_to_software(link) ? group_size(links, i) : 1;
        if (size > 1)
            suggest_nothing(&list, origin, link->link,
                            format("it and %zu more lead to installed software", size - 1));
        else if (link->target)
            suggest_link(&list, origin, link->link, link->target, link->owner, NULL);
        else
            suggest_nothing(&list, origin, link->link, "its target's name is too long");
    }
    suggestions_print(&list);
}
