/* Rule `swap`: in a set-id program, when a name that access() approved is opened, every right that
 * was both approved and requested must hold for the real ids on the file opened, and they must be
 * able to search each directory on the way. It does nothing when the real uid is root.
 */
#include "libraceguard-lite/rules/rules.h"

struct verdict swap_judge(const struct facts *facts)
{
    if (!facts->caller_lacks_approved)
        return NO_OBJECTION;
    return (struct verdict){"the caller may not open what the name leads to since access()",
                            RULE_SWAP, NULL};
}
