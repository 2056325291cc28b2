/* Decides which events get a suggested exception.
 *
 * An exception also binds root, so only root's own events earn one that is not commented out. That
 * the link is on the disk as logged proves nothing: whoever forges the line can make the link too.
 */
#include "common/config/config.h"
#include "common/sys/text.h"
#include "hardshim/events/events.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/suggest.h"

#include <inttypes.h>
#include <string.h>

static bool has_rule(const struct event_line *line, const char *rule)
{
    return strcmp(line->event, rule) == 0;
}

static bool is_race(const struct event_line *line)
{
    return has_rule(line, "appeared") || has_rule(line, "swap");
}

static bool takes_link_exceptions(const struct event_line *line)
{
    return has_rule(line, "foreign-link") || has_rule(line, "foreign-read") ||
           has_rule(line, "own-link");
}

/* `raced` is the set of links that root saw change between a check and a use. */
static const char *doubt_about(const struct group *group, const json_t *raced)
{
    if (is_race(&group->line))
        return "the file changed between the program's check and its use, as in an attack";
    if (has_rule(&group->line, "squatter") || has_rule(&group->line, "squatter-read"))
        return "another account took the name first in a world-writable directory";
    if (group->sender == SENDER_USER)
        return "a user other than root logged it, and the exception would hold for root too";
    if (group->sender == SENDER_UNKNOWN)
        return "any user could have written the event; only the journal's record of /dev/log and "
               "the guard's own log file show who did";
    if (group->line.link && json_object_get(raced, group->line.link))
        return "this link once changed between a check and its use, as in an attack";
    return NULL;
}

struct lookup {
    const struct event_line *line;
    bool is_allowed;
};

static bool side_matches(const char *glob, size_t length, const char *name)
{
    char *copy = allocated(strndup(glob, config_glob_length(glob, length)));
    bool matches = name && glob_match(copy, name);
    free(copy);
    return matches;
}

/* Notes whether an installed setting is an exception for the event. */
static void match_setting(const struct config_value *value, void *context)
{
    struct lookup *lookup = context;
    const struct event_line *line = lookup->line;
    const char *accounts = value->text;
    if (value->key == KEY_LINK && takes_link_exceptions(line))
        lookup->is_allowed |= side_matches(value->text, value->number, line->link) &&
                              side_matches(value->target, strlen(value->target), line->target);
    /* A group with a link stands for many paths, and keeps only the first. */
    if (value->key == KEY_ALLOW)
        lookup->is_allowed |= glob_match(value->text, line->link ? line->link : line->path);
    for (uint32_t uid; value->key == KEY_TRUST && config_next_account(&accounts, &uid);)
        lookup->is_allowed |= uid == event_line_number(line->owner);
}

static void advise(const struct group *group, const char *doubt)
{
    const struct event_line *line = &group->line;
    const char *unit = group->unit ? format(" of %s", quoted(group->unit)) : "";
    const char *origin = format("%" PRId64 " x %s in %s%s", group->count, quoted(line->event),
                                quoted(line->executable), unit);
    if (!line->link && takes_link_exceptions(line))
        origin = format("%s\n# The event does not name the link. A line for the link would cover "
                        "all files behind it:\n# look for it with 'hardshim scan --suggest'.",
                        origin);
    if (line->truncated)
        suggest_nothing(origin, line->link ? line->link : line->path, "the event was cut short");
    else if (!line->link)
        suggest_allow(origin, line->executable, line->path, doubt);
    else if (!takes_link_exceptions(line))
        suggest_nothing(origin, line->link,
                        doubt ? doubt : "the rule takes no exception for links");
    else if (!line->target)
        suggest_nothing(origin, line->link, "the event does not say where the link led");
    else
        suggest_link(origin, line->link, line->target, event_line_number(line->owner), doubt);
}

void print_exceptions(void)
{
    const struct group *end = summary.groups + summary.group_count;
    json_t *raced = allocated(json_object());
    for (const struct group *group = summary.groups; group < end; group++)
        if (group->sender == SENDER_ROOT && group->line.link && is_race(&group->line))
            json_object_set_new_nocheck(raced, group->line.link, json_true());

    int64_t contradicted = 0, allowed = 0;
    for (const struct group *group = summary.groups; group < end; group++) {
        if (!is_rule_violation(&group->line) || !(group->line.link || group->line.path))
            continue;
        struct lookup lookup = {.line = &group->line};
        config_files_read(group->line.executable, match_setting, &lookup);
        if (group->sender == SENDER_CONTRADICTED)
            contradicted += group->count;
        else if (lookup.is_allowed)
            allowed += group->count;
        else
            advise(group, doubt_about(group, raced));
    }
    json_decref(raced);
    print_suggestions();
    if (allowed)
        printf("# Events left out, as installed exceptions cover them: %" PRId64 "\n"
               "# Keep those files, and save this text under a new name.\n",
               allowed);
    if (contradicted)
        printf("# Events left out, as the journal names another sender: %" PRId64 "\n",
               contradicted);
    print_gaps("# ");
}
