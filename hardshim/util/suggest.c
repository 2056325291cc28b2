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

#include <jansson.h>
#include <stdio.h>
#include <string.h>

/* The text fits in a config file, with room for the user's own settings. */
#define TEXT_LIMIT (CONFIG_SIZE_LIMIT * 3 / 4)
#define LINE_LIMIT 1000 /* more than fit in that text */
#define WIDENED                                                                                    \
    "# Wider than what was seen: * matches any name there, now or later, at any depth.\n"
#define PINNED                                                                                     \
    "# Warning: this names one release. A * would also match private or other accounts' files.\n"
#define UNWRITABLE "a name cannot be written in the file"

struct suggestion {
    const char *comment;        /* whole lines, each with its "#" */
    const char *section, *glob; /* for raceguard.allow */
    const char *link, *target;  /* the globs of a raceguard.link */
    int64_t owner;              /* of the link */
    const char *text;           /* all that is printed, or NULL if it is left out */
    bool is_active, is_widened, is_pinned;
    bool is_merged; /* into an earlier item, whose line covers it */
};

static void add(struct suggestions *list, struct suggestion item)
{
    bool is_full = (list->count & (list->count - 1)) == 0;
    if (is_full)
        list->items = allocated(reallocarray(list->items, 2 * list->count + 1, sizeof item));
    list->items[list->count++] = item;
}

static const char *comment(const char *origin, const char *doubt)
{
    return doubt ? format("# %s\n# Not advised: %s.\n", origin, doubt) : format("# %s\n", origin);
}

void suggest_nothing(struct suggestions *list, const char *origin, const char *name,
                     const char *why)
{
    add(list, (struct suggestion){
                  .comment = format("# %s\n# No line for %s: %s.\n", origin, quoted(name), why)});
}

void suggest_link(struct suggestions *list, const char *origin, const char *link,
                  const char *target, int64_t owner, const char *doubt)
{
    const char *from = glob_for_name(link), *to = glob_for_name(target);
    if (!from || !to) {
        suggest_nothing(list, origin, format("%s -> %s", link, target), UNWRITABLE);
        return;
    }
    const char *danger = doubt_about_link(link, target, owner);
    doubt = danger ? danger : doubt;
    struct suggestion item = {.comment = comment(origin, doubt),
                              .link = from,
                              .target = to,
                              .owner = owner,
                              .is_active = !doubt};
    if (item.is_active) {
        item.comment = format("%s# %s\n", item.comment, warning_about_target(target, owner));
        item.link = glob_for_any_release(link, LINK_SIDE, &item.is_pinned);
        item.target = glob_for_any_release(target, TARGET_SIDE, &item.is_pinned);
        item.is_widened = strcmp(item.link, from) != 0 || strcmp(item.target, to) != 0;
    }
    if (item.is_widened)
        item.comment = format("%s# Seen: %s -> %s\n", item.comment, from, to);
    add(list, item);
}

void suggest_allow(struct suggestions *list, const char *origin, const char *program,
                   const char *path, const char *doubt)
{
    const char *section = glob_for_name(program), *exact = glob_for_name(path);
    if (!section || !exact) {
        suggest_nothing(list, origin, path, UNWRITABLE);
        return;
    }
    doubt = doubt ? doubt : doubt_about_path(path);
    bool is_pinned = false;
    const char *glob = doubt ? exact : glob_for_any_release(path, TARGET_SIDE, &is_pinned);
    add(list, (struct suggestion){.comment = comment(origin, doubt),
                                  .section = section,
                                  .glob = glob,
                                  .is_active = !doubt,
                                  .is_widened = strcmp(glob, exact) != 0,
                                  .is_pinned = is_pinned});
}

/* Where the one component starts in which two globs differ; 0 if none or several do. */
static size_t single_difference(const char *a, const char *b)
{
    size_t start = 0;
    for (size_t i = 0; a[i] && a[i] == b[i]; i++)
        if (a[i] == '/')
            start = i + 1;
    bool same_rest = strcmp(strchrnul(a + start, '/'), strchrnul(b + start, '/')) == 0;
    return same_rest && strcmp(a, b) != 0 ? start : 0;
}

/* Gives one glob to the links of one owner that share a target and differ in one component. A
 * merged link is not merged again in another component. */
static void merge_links(struct suggestion *first, struct suggestion *end)
{
    const char *original = first->link;
    size_t wildcard = 0;
    for (struct suggestion *other = first + 1; other < end; other++) {
        if (!other->is_active || !other->link || other->is_merged || other->owner != first->owner ||
            strcmp(other->target, first->target) != 0)
            continue;
        size_t start = single_difference(original, other->link);
        if (start && !wildcard) {
            const char *prefix = format("%.*s*", (int)start, original);
            if (!wildcard_is_safe(prefix, LINK_SIDE))
                return;
            wildcard = start;
            first->link = format("%s%s", prefix, strchrnul(original + start, '/'));
            first->comment = format("%s# Seen, among others: %s\n", first->comment, original);
            first->is_widened = true;
        }
        other->is_merged = start ? start == wildcard : strcmp(original, other->link) == 0;
    }
}

/* The lines that set something, commented out unless the item is active. */
static const char *setting_of(const struct suggestion *item)
{
    const char *mark = item->is_active ? "" : "# ";
    if (item->link)
        return format("%sraceguard.link = %s -> %s\n", mark, item->link, item->target);
    if (item->section)
        return format("%s[%s]\n%sraceguard.allow = %s\n", mark, item->section, mark, item->glob);
    return "";
}

/* Sets `text` for the items to print. Returns how many did not fit. */
static size_t choose(struct suggestions *list)
{
    json_t *seen = allocated(json_object());
    size_t room = TEXT_LIMIT, left_out = 0;
    for (int active = 1; active >= 0; active--) {
        for (struct suggestion *item = list->items; item < list->items + list->count; item++) {
            if (item->is_active != active || item->is_merged)
                continue;
            const char *setting = setting_of(item);
            const char *key = *setting ? setting + (active ? 0 : strlen("# ")) : item->comment;
            if (json_object_get(seen, key))
                continue;
            json_object_set_new_nocheck(seen, key, json_true());
            const char *text = format("%s%s%s%s\n", item->comment, item->is_widened ? WIDENED : "",
                                      item->is_pinned ? PINNED : "", setting);
            if (strlen(text) > room) {
                left_out++;
                continue;
            }
            room -= strlen(text);
            item->text = text;
        }
    }
    json_decref(seen);
    return left_out;
}

void suggestions_print(struct suggestions *list)
{
    if (!list->count) {
        puts("# There is nothing to suggest.");
        return;
    }
    struct suggestion *end = list->items + list->count;
    size_t lines = 0;
    for (struct suggestion *item = list->items; item < end && lines < LINE_LIMIT; item++) {
        if (item->is_active && item->link && !item->is_merged) {
            merge_links(item, end);
            lines++;
        }
    }
    size_t left_out = choose(list);
    puts("# Review each line. It lets a link's owner aim root's changes at the target and below.\n"
         "# Keep raceguard.link lines above any [program] header, or they apply to that program "
         "alone.\n");
    for (int in_section = 0; in_section <= 1; in_section++)
        for (const struct suggestion *item = list->items; item < end; item++)
            if (item->text && (item->section != NULL) == in_section)
                fputs(item->text, stdout);
    if (left_out)
        printf("# Suggestions left out, as a config file has no room for them: %zu\n", left_out);
    free(list->items);
    *list = (struct suggestions){0};
}
