/* An exception also binds root, so only root's own events earn an active one. That the link is on
 * the disk as logged proves nothing: whoever forges the line can make the link too.
 */
#include "hardshim/events/advice.h"

#include "hardshim/events/report.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/suggest.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* A link that was planted in a race also trips the other rules. Root's groups come first. */
static bool was_planted(const struct summary *summary, const char *link)
{
    for (size_t i = 0; link && i < summary->count_by_sender[SENDER_ROOT]; i++) {
        const struct group *group = summary->groups[i];
        const char *other = group->fields[FIELD_LINK];
        if (group->rule == RULE_APPEARED && other && strcmp(other, link) == 0)
            return true;
    }
    return false;
}

static const char *doubt_about(const struct summary *summary, const struct group *group)
{
    if (group->rule == RULE_APPEARED || group->rule == RULE_SWAP)
        return "the file changed between the program's check and its use, as in an attack";
    if (group->rule == RULE_SQUATTER)
        return "another account took the name first in a world-writable directory";
    if (group->sender == SENDER_USER)
        return "a user other than root logged it, and the exception would hold for root too";
    if (group->sender == SENDER_UNKNOWN)
        return "any user could have written the event; use the journal or the guard's own log file";
    if (was_planted(summary, group->fields[FIELD_LINK]))
        return "the link once appeared under a name that was missing, as in an attack";
    return NULL;
}

static void advise(struct suggestions *list, const struct summary *summary,
                   const struct group *group)
{
    const char *const *fields = group->fields;
    const char *link = fields[FIELD_LINK], *doubt = doubt_about(summary, group);
    const char *origin = format("%" PRId64 " x %s in %s", group->count,
                                config_rule_name(group->rule), quoted(fields[FIELD_EXECUTABLE]));
    bool heeds_named_links = group->rule == RULE_FOREIGN_LINK || group->rule == RULE_FOREIGN_READ ||
                             group->rule == RULE_OWN_LINK;
    const char *name = link ? link : fields[FIELD_PATH];
    if (!name)
        return;
    if (fields[FIELD_TRUNCATED])
        suggest_nothing(list, origin, name, "the event was cut short");
    else if (!link)
        suggest_allow(list, origin, fields[FIELD_EXECUTABLE], name, doubt);
    else if (!heeds_named_links)
        suggest_nothing(list, origin, link, doubt);
    else if (!fields[FIELD_TARGET])
        suggest_nothing(list, origin, link, "the event does not say where the link led");
    else
        suggest_link(list, origin, link, fields[FIELD_TARGET], doubt);
}

void advice_print(const struct summary *summary)
{
    struct suggestions list = {0};
    int64_t contradicted = 0;
    for (size_t i = 0; i < summary->count; i++) {
        const struct group *group = summary->groups[i];
        if (group->sender == SENDER_CONTRADICTED)
            contradicted += group->count;
        else if (group->rule != RULE_COUNT)
            advise(&list, summary, group);
    }
    suggestions_print(&list);
    if (contradicted)
        printf("# Events left out, as the journal names another sender: %" PRId64 "\n",
               contradicted);
    summary_print_gaps(summary, "# ");
}
