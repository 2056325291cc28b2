/* Rule `foreign-read`: a file is read through a link with an untrusted owner only if that owner
 * may read it too. Opening a directory is a look, and is never refused.
 */
#include "libraceguard-lite/rules/rules.h"

static bool may_be_read_through(const struct link *link, const struct facts *facts)
{
    if (link->owner_is_caller && !facts->caller_lacks_call)
        return true;
    return link->owner_may_read || link->target.is_named;
}

struct verdict foreign_read_judge(const struct facts *facts)
{
    if (!(facts->acts & ACT_READS))
        return NO_OBJECTION;
    for (const struct link *link = facts->links; link < facts->links + facts->link_count; link++)
        if ((link->rules & RULE_BIT(RULE_FOREIGN_READ)) && !may_be_read_through(link, facts))
            return (struct verdict){"the link's owner may not read this file", RULE_FOREIGN_READ,
                                    link};
    return NO_OBJECTION;
}
