/* Rule `swap`: a program's own check of a name holds when it uses the name.
 *
 * After stat: if a name leads somewhere else than a recent look found, an untrusted link at that
 * name must be fair, for reading too.
 *
 * After access, in a set-id program: every right that was both approved and requested must hold for
 * the real ids on the file opened, and they must be able to search each directory on the way. This
 * does nothing when the real uid is root.
 */
#include "libraceguard-lite/rules/rules.h"

static bool is_fair(const struct link *link, const struct facts *facts)
{
    return link_is_fair_for_change(link, facts) && link_is_fair_for_reading(link, facts);
}

struct verdict swap_judge(const struct facts *facts)
{
    if (facts->caller_lacks_approved)
        return VERDICT(REFUSE, RULE_SWAP,
                       "the caller may not open what the name leads to since access()");
    struct verdict verdict = judge_links(
        facts, RULE_SWAP, is_fair,
        "the name has changed since the program looked, and the link's owner could not do this");
    if (facts->approved && verdict.answer == ALLOW)
        verdict.answer = DEPENDS_ON_ENTRY;
    return verdict;
}
