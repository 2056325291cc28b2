/* `cp -f` and its like answer a refusal by deleting the link and writing a file in its place, and
 * then report success. So if a refused process's next change is to remove or replace that link,
 * the rule that refused it does so again.
 */
#include "libraceguard-lite/rules/rules.h"

struct verdict fallback_judge(const struct facts *facts)
{
    if (!facts->removes_refused_link)
        return NO_OBJECTION;
    return (struct verdict){"a change through this link was just refused, so the link stays",
                            facts->refusing_rule, &facts->refused_link};
}
