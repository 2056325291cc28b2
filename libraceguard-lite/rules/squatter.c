/* Rules `squatter` and `squatter-read`: whoever comes first to a name in a sticky world-writable
 * directory owns it. So at or below an untrusted owner's entry there, the first rule refuses to
 * write or create, and the second to read, connect or rename. Cleaners may look and remove.
 *
 * A squatter cannot add to a directory that only trusted accounts may write, wherever that lies.
 */
#include "libraceguard-lite/rules/rules.h"

static struct verdict judge(const struct facts *facts, enum rule rule, unsigned acts)
{
    const struct link *squatters_link = NULL;
    for (int i = 0; i < facts->link_count; i++)
        if (facts->links[i].rules & RULE_BIT(RULE_SQUATTER))
            squatters_link = &facts->links[i];
    if (!(facts->acts & acts) || (facts->directory_is_closed && !squatters_link))
        return VERDICT(ALLOW, rule);
    if (!facts->is_below_squatter)
        return VERDICT(facts->walked && !facts->directory_is_shared ? ALLOW : DEPENDS_ON_ENTRY,
                       rule);
    return VERDICT(REFUSE, rule,
                   "another account owns this name, or one above it, in a shared directory; if "
                   "that is meant, name the path in raceguard.allow",
                   squatters_link);
}

struct verdict squatter_judge(const struct facts *facts)
{
    return judge(facts, RULE_SQUATTER, ACT_WRITES | ACT_CREATES);
}

/* With the rename, an in-place edit fails before it has moved the only copy. */
struct verdict squatter_read_judge(const struct facts *facts)
{
    return judge(facts, RULE_SQUATTER_READ, ACT_READS | ACT_CONNECTS | ACT_RENAMES);
}
