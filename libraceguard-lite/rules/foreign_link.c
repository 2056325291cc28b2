/* Rule `foreign-link`: a link leads only where its owner could write.
 *
 * It watches links with an untrusted owner: everywhere for root, for set-id programs and at the
 * level `hardened`, and otherwise in or below a world-writable directory. A change through such a
 * link is refused unless the link is fair for it: it gains its owner nothing that they could not do
 * themselves, or the config names it. rules.h explains each fact.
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
    if (target->is_output || target->is_open_for_writing)
        return true;
    return S_ISREG(target->mode) && !(target->mode & (S_ISUID | S_ISGID)) &&
           target->owner_may_write;
}

bool link_is_fair_for_change(const struct link *link, const struct facts *facts)
{
    unsigned changes = facts->acts & ACT_CHANGES;
    if (!changes || link_is_fair_for_everything(link))
        return true;
    if (link->owner_is_caller && !facts->caller_lacks_call)
        return true;
    /* A copy truncates, sets the mode, and only then writes: a refusal would leave it empty. */
    if (changes == ACT_SETS_MODE_OR_TIMES)
        return link->target.is_open_for_writing && S_ISREG(link->target.mode);
    return changes == ACT_WRITES && is_fair_for_writing(&link->target);
}

/* A link that is fair because of a directory is fair whatever entry the call meets below it. */
struct verdict judge_links(const struct facts *facts, enum rule rule,
                           bool (*is_fair)(const struct link *, const struct facts *),
                           const char *reason)
{
    struct verdict verdict = VERDICT(ALLOW, rule);
    for (int i = 0; i < facts->link_count; i++) {
        const struct link *link = &facts->links[i];
        if (!(link->rules & RULE_BIT(rule)))
            continue;
        if (!is_fair(link, facts))
            return VERDICT(REFUSE, rule, reason, link);
        if (!link->target.holds_entry || !link_is_fair_for_everything(link))
            verdict.answer = DEPENDS_ON_ENTRY;
    }
    return verdict;
}

struct verdict foreign_link_judge(const struct facts *facts)
{
    return judge_links(facts, RULE_FOREIGN_LINK, link_is_fair_for_change,
                       "the link's owner could not make this change where it leads");
}

unsigned link_restricts(const struct link *link)
{
    unsigned rules = link->rules & ~(RULE_BIT(RULE_FOREIGN_READ) | RULE_BIT(RULE_APPEARED));
    if (link_is_fair_for_everything(link))
        rules &= ~(RULE_BIT(RULE_FOREIGN_LINK) | RULE_BIT(RULE_SWAP));
    if (link->target.is_named || link->target.is_prepared)
        rules &= ~RULE_BIT(RULE_OWN_LINK);
    return rules;
}
