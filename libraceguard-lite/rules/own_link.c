/* Rule `own-link`: nothing is changed through a symlink that this process made. An unpacker does
 * that when a hostile archive holds a link, and then a file below the link's name.
 */
#include "libraceguard-lite/rules/rules.h"

struct verdict own_link_judge(const struct facts *facts)
{
    if (!(facts->acts & ACT_CHANGES))
        return NO_OBJECTION;
    for (const struct link *link = facts->links; link < facts->links + facts->link_count; link++)
        if ((link->rules & RULE_BIT(RULE_OWN_LINK)) && !link->target.is_named)
            return (struct verdict){"the change goes through a link that this program made",
                                    RULE_OWN_LINK, link};
    return NO_OBJECTION;
}
