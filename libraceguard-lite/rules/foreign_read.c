/* Rule `foreign-read`: a file is read through a link with an untrusted owner only if that owner
 * may read it too, or could rename what lies there. Opening a directory is never refused.
 */
#include "libraceguard-lite/rules/rules.h"

bool link_is_fair_for_reading(const struct link *link, const struct facts *facts)
{
    if (!(facts->acts & ACT_READS) || link_is_fair_for_everything(link))
        return true;
    return link->owner_may_read || (link->owner_is_caller && !facts->caller_lacks_call);
}

struct verdict foreign_read_judge(const struct facts *facts)
{
    return judge_links(facts, RULE_FOREIGN_READ, link_is_fair_for_reading,
                       "the link's owner may not read this file");
}
