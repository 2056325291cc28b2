/* Some programs answer a refusal with a fallback that loses a file. `cp -f` deletes the link and
 * writes a file in its place. Perl and Python follow a failed rename with a copy over its
 * destination, which Perl deletes when it cannot remove the source either. So if a refused
 * process's next change is one of those, the rule that refused it does so again.
 */
#include "libraceguard-lite/rules/rules.h"

struct verdict fallback_judge(const struct facts *facts)
{
    if (!facts->last_refusal)
        return VERDICT(ALLOW, RULE_FOREIGN_LINK);
    enum rule rule = facts->last_refusal->rule;
    if (!facts->refused_link)
        return VERDICT(facts->walked ? ALLOW : DEPENDS_ON_ENTRY, rule);
    const char *reason = facts->acts & ACT_REMOVES
                             ? "a change through this link was just refused, so the link stays"
                             : "a rename onto this file was just refused, so the file stays";
    return VERDICT(REFUSE, rule, reason, facts->refused_link);
}
