/* Events and links come from any user, and root installs what is printed here. So:
 *
 * - What looks like an attack is commented out, and is never widened.
 * - A glob matches only the name that it was made from, unless a comment says what else.
 * - A name stands in a comment only as such a glob, or through quoted().
 */
#include "hardshim/util/suggest.h"

#include "common/config/reader.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/suggest_glob.h"
#include "hardshim/util/suggest_risk.h"

#include <stdio.h>
#include <string.h>

/* The text fits in a config file, with room for the user's own settings. */
#define TEXT_LIMIT (CONFIG_SIZE_LIMIT * 3 / 4)
#define LIST_LIMIT 1000 /* more than fit in that text */
#define WIDENED                                                                                    \
    "# Wider than what was seen: * matches any name there, now or later, at any depth.\n"
#define PINNED                                                                                     \
    "# Warning: this names one release. A * would also match private or other accounts' files.\n"
#define UNWRITABLE "a name cannot be written in the file"

/* A raceguard.link line has a target, a raceguard.allow line a program, and a mere comment neither.
 * All names are globs. */
struct suggestion {
    const char *comment; /* whole lines, each with its "#" */
    const char *name, *target, *program;
    int64_t owner;
    size_t wildcard; /* where a component of `name` starts that merging made a "*", or 0 */
    bool is_advised; /* otherwise the line is commented out */
    bool is_widened; /* a release's name has become a wildcard */
    bool is_pinned;  /* a release's name was kept, as a wildcard would not be safe */
    bool cannot_merge;
};

static struct suggestion list[2 * LIST_LIMIT];
static size_t count, left_out;

static bool same(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* Where the one component starts in which two different globs differ; 0 if several do. */
static size_t single_difference(const char *a, const char *b)
{
    size_t start = 0;
    for (size_t i = 0; a[i] && a[i] == b[i]; i++)
        if (a[i] == '/')
            start = i + 1;
    return same(strchrnul(a + start, '/'), strchrnul(b + start, '/')) ? start : 0;
}

/* Returns whether the old line covers the new one. Advised links of one owner that share a target
 * and differ in one component are merged, but a line gets only one such wildcard. */
static bool merge(struct suggestion *old, const struct suggestion *new)
{
    if (!same(old->target, new->target) || !same(old->program, new->program))
        return false;
    if (!old->target && !old->program)
        return same(old->comment, new->comment);
    if (same(old->name, new->name))
        return old->is_advised || !new->is_advised;
    if (!old->target || !old->is_advised || !new->is_advised || old->owner != new->owner)
        return false;
    size_t start = single_difference(old->name, new->name);
    if (start && !old->wildcard && !old->cannot_merge) {
        old->cannot_merge = !wildcard_is_safe(format("%.*s*", (int)start, old->name), LINK_SIDE);
        old->wildcard = old->cannot_merge ? 0 : start;
    }
    return start && start == old->wildcard;
}

static void add(struct suggestion item)
{
    static size_t count_by_advice[2];
    for (size_t i = 0; i < count; i++)
        if (merge(&list[i], &item))
            return;
    if (count_by_advice[item.is_advised]++ < LIST_LIMIT)
        list[count++] = item;
    else
        left_out++;
}

static const char *comment(const char *origin, const char *doubt)
{
    return doubt ? format("# %s\n# Not advised: %s.\n", origin, doubt) : format("# %s\n", origin);
}

void suggest_nothing(const char *origin, const char *name, const char *why)
{
    const char *text = format("# %s\n# No line for %s: %s.\n", origin, quoted(name), why);
    add((struct suggestion){.comment = text});
}

void suggest_link(const char *origin, const char *link, const char *target, int64_t owner,
                  const char *doubt)
{
    const char *from = glob_for_name(link), *to = glob_for_name(target);
    if (!from || !to) {
        suggest_nothing(origin, format("%s -> %s", link, target), UNWRITABLE);
        return;
    }
    const char *danger = doubt_about_link(link, target, owner);
    doubt = danger ? danger : doubt;
    struct suggestion item = {comment(origin, doubt), from, to, .owner = owner};
    if (!doubt) {
        item.is_advised = true;
        item.comment = format("%s# %s\n", item.comment, describe_target(target, owner));
        item.name = glob_for_any_release(from, LINK_SIDE, &item.is_pinned);
        item.target = glob_for_any_release(to, TARGET_SIDE, &item.is_pinned);
        item.is_widened = !same(item.name, from) || !same(item.target, to);
    }
    if (item.is_widened)
        item.comment = format("%s# Seen: %s -> %s\n", item.comment, from, to);
    add(item);
}

void suggest_allow(const char *origin, const char *program, const char *path, const char *doubt)
{
    const char *section = glob_for_name(program), *exact = glob_for_name(path);
    if (!section || !exact) {
        suggest_nothing(origin, path, UNWRITABLE);
        return;
    }
    doubt = doubt ? doubt : doubt_about_path(path);
    struct suggestion item = {comment(origin, doubt), exact, .program = section};
    if (!doubt) {
        item.is_advised = true;
        item.name = glob_for_any_release(exact, TARGET_SIDE, &item.is_pinned);
        item.is_widened = !same(item.name, exact);
    }
    add(item);
}

static const char *text_of(const struct suggestion *item)
{
    const char *mark = item->is_advised ? "" : "# ", *name = item->name, *seen = "", *setting = "";
    if (item->wildcard) {
        seen = format("# Seen, among others: %s\n", name);
        name = format("%.*s*%s", (int)item->wildcard, name, strchrnul(name + item->wildcard, '/'));
    }
    if (item->target)
        setting = format("%sraceguard.link = %s -> %s\n", mark, name, item->target);
    if (item->program)
        setting = format("%s[%s]\n%sraceguard.allow = %s\n", mark, item->program, mark, name);
    return format("%s%s%s%s%s\n", item->comment, seen, item->is_widened || *seen ? WIDENED : "",
                  item->is_pinned ? PINNED : "", setting);
}

void print_suggestions(void)
{
    if (!count) {
        puts("# There is nothing to suggest.");
        return;
    }
    static const char *texts[2 * LIST_LIMIT];
    /* Advised lines get room first, but all are printed in the order in which they came. */
    size_t room = TEXT_LIMIT;
    for (int advised = 1; advised >= 0; advised--) {
        for (size_t i = 0; i < count; i++) {
            if (list[i].is_advised != advised)
                continue;
            const char *text = text_of(&list[i]);
            texts[i] = strlen(text) <= room ? text : NULL;
            if (texts[i])
                room -= strlen(text);
            else
                left_out++;
        }
    }
    puts("# Review each line. It lets a link's owner aim root's changes at the target and below.\n"
         "# Keep raceguard.link lines above any [program] header, or they apply to that program "
         "alone.\n");
    for (int in_section = 0; in_section <= 1; in_section++)
        for (size_t i = 0; i < count; i++)
            if (texts[i] && (list[i].program != NULL) == in_section)
                fputs(texts[i], stdout);
    if (left_out)
        printf("# Suggestions left out, as a config file has no room for them: %zu\n", left_out);
}
