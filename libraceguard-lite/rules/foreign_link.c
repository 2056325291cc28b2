/* Rule `foreign-link`: a link leads only where its owner could write.
 *
 * It watches links with an untrusted owner: everywhere for root, for set-id programs and at the
 * level `hardened`, and otherwise in or below a world-writable directory. A change through such a
 * link is refused unless the link is fair for it.
 */
#include "libraceguard-lite/rules/rules.h"

bool link_is_fair_for_everything(const struct link *link)
{
    const struct target *target = &link->target;
    if (target->is_owners_own || target->is_named || target->is_as_if_created)
        return true;
    return S_ISDIR(target->mode) && !(target->mode & S_ISVTX) && target->owner_may_write;
}

static bool is_fair_for_writing(const struct target *target)
{
    if (target->is_sink || target->is_open_for_writing)
        return true;
    return S_ISREG(target->mode) && !(target->mode & (S_ISUID | S_ISGID)) &&
           target->owner_may_write;
}

static bool is_fair(const struct link *link, const struct facts *facts)
{
    if (link_is_fair_for_everything(link))
        return true;
    if (link->owner_is_caller && !facts->caller_lacks_call)
        return true;
    return (facts->acts & ACT_CHANGES) == ACT_WRITES && is_fair_for_writing(&link->target);
}

struct verdict foreign_link_judge(const struct facts *facts)
{
    if (!(facts->acts & ACT_CHANGES))
        return NO_OBJECTION;
    for (const struct link *link = facts->links; link < facts->links + facts->link_count; link++)
        if ((link->rules & RULE_BIT(RULE_FOREIGN_LINK)) && !is_fair(link, facts))
            return (struct verdict){"the link's owner could not make this change where it leads",
                                    RULE_FOREIGN_LINK, link};
    return NO_OBJECTION;
}

unsigned link_limits(const struct link *link)
{
    unsigned rules = link->rules;
    if (link_is_fair_for_everything(link))
        rules &= ~RULE_BIT(RULE_FOREIGN_LINK);
    if (link->target.is_named)
        rules &= ~RULE_BIT(RULE_OWN_LINK);
    return rules & ~(RULE_BIT(RULE_FOREIGN_READ) | RULE_BIT(RULE_APPEARED));
}
