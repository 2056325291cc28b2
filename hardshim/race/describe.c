#include "hardshim/race/describe.h"

#include "hardshim/util/cli.h"

#include <fcntl.h>

#define CALLS_SHOWN 4

enum rank describe_rank(const struct finding *finding)
{
    if (finding->rule == RULE_PRIVATE_CHECK || finding->rule == RULE_HARD_LINK)
        return RANK_NOTE;
    return finding->outcome == WRITTEN ? RANK_WRITTEN : RANK_EXPOSED;
}

const struct finding *describe_next(const struct finding *previous)
{
    const struct finding *finding = previous ? previous->next : findings;
    for (enum rank rank = previous ? describe_rank(previous) : 0; rank < RANKS; rank++) {
        for (; finding; finding = finding->next)
            if (finding_is_shown(finding) && describe_rank(finding) == rank)
                return finding;
        finding = findings;
    }
    return NULL;
}

const char *describe_status(const struct finding *finding)
{
    if (finding->rule == RULE_HARD_LINK)
        return "note";
    return finding->outcome == WRITTEN ? "written" : "exposed";
}

static const char *describe_call(const struct file_call *call)
{
    static const char *const access[] = {"O_RDONLY", "O_WRONLY", "O_RDWR", "O_RDWR"};
    const char *function = quoted(call->function);
    if (call->misses && call->use != USE_TEMP_NAME)
        return format("%s (missing)", function);
    if (call->use != USE_OPEN)
        return function;
    return format("%s (%s%s%s%s)", function, access[call->flags & O_ACCMODE],
                  call->flags & O_CREAT ? "|O_CREAT" : "", call->flags & O_EXCL ? "|O_EXCL" : "",
                  call->flags & O_NOFOLLOW ? "|O_NOFOLLOW" : "");
}

const char *describe_calls(const struct finding *finding)
{
    const char *calls = describe_call(finding->call);
    const struct file_call *call = finding->call->earlier;
    for (int count = 1; call && count < CALLS_SHOWN; call = call->earlier, count++)
        calls = format("%s, %s", describe_call(call), calls);
    return calls;
}
