/* An exception also binds root, so only root's own events earn an active one. That the link is on
 * the disk as logged proves nothing: whoever forges the line can make the link too.
 */
#include "hardshim/events/advice.h"

#include "common/config/file.h"
#include "common/sys/glob.h"
#include "hardshim/events/report.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/suggest.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool has_rule(const struct group *group, const char *rule)
{
    return strcmp(group->fields[FIELD_EVENT], rule) == 0;
}

static bool is_race(const struct group *group)
{
    return has_rule(group, "appeared") || has_rule(group, "swap");
}

/* `raced` is the set of links that root saw change between a check and a use. */
static const char *doubt_about(const struct group *group, const json_t *raced)
{
    if (is_race(group))
        return "the file changed between the program's check and its use, as in an attack";
    if (has_rule(group, "squatter") || has_rule(group, "squatter-read"))
        return "another account took the name first in a world-writable directory";
    if (group->sender == SENDER_USER)
        return "a user other than root logged it, and the exception would hold for root too";
    if (group->sender == SENDER_UNKNOWN)
        return "any user could have written the event; only the journal's record of /dev/log and "
               "the guard's own log file show who did";
    if (group->fields[FIELD_LINK] && json_object_get(raced, group->fields[FIELD_LINK]))
        return "this link once changed between a check and its use, as in an attack";
    return NULL;
}

static bool heeds_link_lines(const struct group *group)
{
    return has_rule(group, "foreign-link") || has_rule(group, "foreign-read") ||
           has_rule(group, "own-link");
}

struct lookup {
    const struct group *group;
    bool is_allowed;
};

static bool side_matches(const char *glob, size_t length, const char *name)
{
    char *copy = allocated(strndup(glob, config_glob_length(glob, length)));
    bool matches = name && glob_match(copy, name);
    free(copy);
    return matches;
}

static void match_setting(const struct config_value *value, void *context)
{
    struct lookup *lookup = context;
    const char *const *fields = lookup->group->fields;
    const char *link = fields[FIELD_LINK], *accounts = value->text;
    if (value->key == KEY_LINK && heeds_link_lines(lookup->group))
        lookup->is_allowed |=
            side_matches(value->text, value->number, link) &&
            side_matches(value->target, strlen(value->target), fields[FIELD_TARGET]);
    /* A group with a link stands for many paths, and keeps only the first. */
    if (value->key == KEY_ALLOW)
        lookup->is_allowed |= glob_match(value->text, link ? link : fields[FIELD_PATH]);
    for (uint32_t uid; value->key == KEY_TRUST && config_next_account(&accounts, &uid);)
        lookup->is_allowed |= uid == logged_number(fields[FIELD_OWNER]);
}

/* Whether this machine's config has an exception for the group by now. */
static bool is_allowed(const struct group *group)
{
    struct lookup lookup = {group, false};
    config_files_read(group->fields[FIELD_EXECUTABLE], match_setting, &lookup);
    return lookup.is_allowed;
}

static void advise(struct suggestions *list, const struct group *group, const json_t *raced)
{
    const char *const *fields = group->fields;
    const char *link = fields[FIELD_LINK], *doubt = doubt_about(group, raced);
    const char *unit = fields[FIELD_UNIT] ? format(" of %s", quoted(fields[FIELD_UNIT])) : "";
    const char *origin =
        format("%" PRId64 " x %s in %s%s", group->count, quoted(fields[FIELD_EVENT]),
               quoted(fields[FIELD_EXECUTABLE]), unit);
    if (!link && heeds_link_lines(group))
        origin =
            format("%s\n# The event does not name the link. A line for the link would cover all "
                   "files behind it:\n# look for it with 'hardshim scan --suggest'.",
                   origin);
    if (fields[FIELD_TRUNCATED])
        suggest_nothing(list, origin, link ? link : fields[FIELD_PATH], "the event was cut short");
    else if (!link)
        suggest_allow(list, origin, fields[FIELD_EXECUTABLE], fields[FIELD_PATH], doubt);
    else if (!heeds_link_lines(group))
        suggest_nothing(list, origin, link,
                        doubt ? doubt : "the rule takes no exception for links");
    else if (!fields[FIELD_TARGET])
        suggest_nothing(list, origin, link, "the event does not say where the link led");
    else
        suggest_link(list, origin, link, fields[FIELD_TARGET], logged_number(fields[FIELD_OWNER]),
                     doubt);
}

void advice_print(const struct summary *summary)
{
    json_t *raced = allocated(json_object());
    for (size_t i = 0; i < summary->count; i++) {
        const struct group *group = summary->groups[i];
        if (group->sender == SENDER_ROOT && is_race(group) && group->fields[FIELD_LINK])
            json_object_set_new_nocheck(raced, group->fields[FIELD_LINK], json_true());
    }

    struct suggestions list = {0};
    int64_t contradicted = 0, allowed = 0;
    for (size_t i = 0; i < summary->count; i++) {
        const struct group *group = summary->groups[i];
        if (!group_is_objection(group) || !(group->fields[FIELD_LINK] || group->fields[FIELD_PATH]))
            continue;
        if (group->sender == SENDER_CONTRADICTED)
            contradicted += group->count;
        else if (is_allowed(group))
            allowed += group->count;
        else
            advise(&list, group, raced);
    }
    json_decref(raced);
    suggestions_print(&list);
    if (allowed)
        printf("# Events left out, as installed exceptions cover them: %" PRId64 "\n"
               "# Keep those files, and save this text under a new name.\n",
               allowed);
    if (contradicted)
        printf("# Events left out, as the journal names another sender: %" PRId64 "\n",
               contradicted);
    summary_print_gaps(summary, "# ");
}
