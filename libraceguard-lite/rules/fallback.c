/* `cp -f` and its like answer a refusal by deleting the link and writing a file in its place, and
 * then report success. So if a refused process's next change is to remove or replace that link,
 * the rule that refused it does so again.
 */
#include "libraceguard-lite/rules/rules.h"

struct verdict fallback_judge(const struct facts *facts)
{
    if (facts->refused_link)
        return VERDICT(REFUSE, facts->refusing_rule,
                       "a change through this link was just refused, so the link stays",
                       facts->refused_link);
    bool may_be_fallback = facts->follows_refusal && (facts->acts & ACT_REMOVES);
    return VERDICT(may_be_fallback ? DEPENDS_ON_ENTRY : ALLOW, facts->refusing_rule);
}
