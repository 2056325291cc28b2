/* Rule `own-link`: nothing is changed through a symlink that this process made. An unpacker does
 * that when a hostile archive holds a link, and then a file below the link's name. A directory that
 * the process had already made or changed by its real name is no surprise to it, and is left alone.
 */
#include "libraceguard-lite/rules/rules.h"

static bool is_meant(const struct link *link, const struct facts *facts)
{
    return !(facts->acts & ACT_CHANGES) || link->target.is_named || link->target.is_prepared;
}

struct verdict own_link_judge(const struct facts *facts)
{
    return judge_links(facts, RULE_OWN_LINK, is_meant,
                       "the change goes through a link that this program made");
}
