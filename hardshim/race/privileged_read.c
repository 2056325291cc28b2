#include "hardshim/race/privileged_read.h"

#include "hardshim/race/table.h"

#include <fnmatch.h>
#include <string.h>

/* Such a program passes on nothing of what it reads. */
static bool discards_content(const struct file_call *call)
{
    const char *program = basename(call->executable);
    if (strcmp(program, "grep") != 0)
        return fnmatch("@(cmp|wc|*sum)", program, FNM_EXTMATCH) == 0;
    for (const char *word = arguments_of(call->pid); *word; word += strlen(word) + 1)
        if (fnmatch("@(--quiet|-*([a-zA-Z])[qclL]*([a-zA-Z]))", word, FNM_EXTMATCH) == 0)
            return true;
    return false;
}

/* One fix covers all of root's uses of a file. So a read is reported only if it is the first, and
 * root has not written the file in the same way. */
void privileged_read_note(const struct file_call *call, struct weakness weakness)
{
    static struct table by_name;
    for (const struct file_call *earlier = call->earlier; earlier; earlier = earlier->earlier)
        if (earlier->uid == 0 && earlier->use == USE_OPEN && call_changes(earlier) &&
            call_follows(earlier) && earlier->is_swappable)
            return;
    struct finding *first = table_get(&by_name, call->name);
    if (first)
        first->repeats++;
    else if (!discards_content(call))
        table_set(&by_name, call->name, finding_add(RULE_PRIVILEGED_READ, call, weakness, true));
}
