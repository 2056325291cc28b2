/* Prints the refused links: as text, as JSON or as exceptions.
 *
 * A group is one owner's links to one target. Links to installed software, as every Python virtual
 * environment has, are seldom written through: each owner's form one group, and come last.
 */
#include "hardshim/scan/scan.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/json.h"
#include "hardshim/util/path.h"
#include "hardshim/util/suggest.h"
#include "hardshim/util/suggest_risk.h"

#include <stdio.h>
#include <string.h>

struct refused_link {
    const char *name, *target; /* the target is "?" if it is not known */
    uid_t owner;
    bool leads_to_software;
};

static struct refused_link *links;
static size_t count;

void add_link(const char *link, const char *target, uid_t owner)
{
    static const char *const software[] = {
        "/bin",         "/lib",           "/lib64",        "/sbin",        "/usr/bin",
        "/usr/include", "/usr/lib",       "/usr/lib64",    "/usr/libexec", "/usr/sbin",
        "/usr/share",   "/usr/local/bin", "/usr/local/lib"};
    target = target ? format("%s", target) : "?";
    bool is_software = false;
    for (size_t i = 0; i < sizeof software / sizeof *software; i++)
        is_software |= path_is_under(target, software[i]);
    links = grown(links, count, sizeof *links);
    links[count++] = (struct refused_link){format("%s", link), target, owner, is_software};
}

static int by_group(const struct refused_link *a, const struct refused_link *b)
{
    int order = a->leads_to_software - b->leads_to_software;
    if (!order)
        order = (a->owner > b->owner) - (a->owner < b->owner);
    return order || a->leads_to_software ? order : strcmp(a->target, b->target);
}

static int by_group_and_name(const void *left, const void *right)
{
    const struct refused_link *a = left, *b = right;
    int order = by_group(a, b);
    return order ? order : strcmp(a->name, b->name);
}

size_t sort_links(void)
{
    if (!count)
        return 0;
    qsort(links, count, sizeof *links, by_group_and_name);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++)
        if (by_group_and_name(&links[kept - 1], &links[i]) != 0)
            links[kept++] = links[i];
    return count = kept;
}

static size_t group_size(size_t first)
{
    size_t end = first + 1;
    while (end < count && by_group(&links[first], &links[end]) == 0)
        end++;
    return end - first;
}

void print_links_text(bool in_groups)
{
    size_t lines = 0;
    for (size_t i = 0, size; i < count; i += size, lines++) {
        const struct refused_link *link = &links[i];
        size = in_groups ? group_size(i) : 1;
        printf("%s -> %s (owner %u)", quoted(link->name), quoted(link->target), link->owner);
        if (size > 1)
            printf(", and %zu more to %s", size - 1,
                   link->leads_to_software ? "installed software" : "the same target");
        putchar('\n');
    }
    say("links through which root's changes would be refused: %zu%s", count,
        lines < count ? "; --all lists each" : "");
}

void print_links_json(bool is_complete)
{
    json_t *list = allocated(json_array());
    for (size_t i = 0; i < count; i++) {
        json_t *target = *links[i].target == '?' ? json_null() : json_text(links[i].target);
        json_array_append_new(list,
                              json_pack("{so so sI}", "link", json_text(links[i].name), "target",
                                        target, "owner", (json_int_t)links[i].owner));
    }
    json_print(json_pack("{si sb so}", "version", 1, "complete", is_complete, "links", list));
}

void suggest_links(void)
{
    for (size_t i = 0, size; i < count; i += size) {
        const struct refused_link *link = &links[i];
        const char *origin =
            format("a link of %s, found on disk", quoted(account_name(link->owner)));
        size = link->leads_to_software ? group_size(i) : 1;
        if (size > 1)
            suggest_nothing(origin, link->name,
                            format("it and %zu more lead to installed software", size - 1));
        else if (*link->target == '?')
            suggest_nothing(origin, link->name, "its target's name is too long");
        else
            suggest_link(origin, link->name, link->target, link->owner, NULL);
    }
    print_suggestions();
}
