/* Rule `squatter`: whoever comes first to a name in a sticky world-writable directory owns it.
 * So at or below an untrusted owner's entry there, no file is opened, no entry is created and no
 * socket is connected to. Cleaners may look and remove. What this process made and gave away is no
 * squatter's.
 */
#include "libraceguard-lite/rules/rules.h"

struct verdict squatter_judge(const struct facts *facts)
{
    if (!facts->is_below_squatter || !(facts->acts & (ACT_OPENS | ACT_CREATES | ACT_CONNECTS)))
        return NO_OBJECTION;
    struct verdict verdict = {"another account owns this name, or one above it, in a shared "
                              "directory; if that is meant, name the path in raceguard.allow",
                              RULE_SQUATTER, NULL};
    for (const struct link *link = facts->links; link < facts->links + facts->link_count; link++)
        if (link->rules & RULE_BIT(RULE_SQUATTER))
            verdict.link = link;
    return verdict;
}
