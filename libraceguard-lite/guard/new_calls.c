#include "libraceguard-lite/guard/new_calls.h"

#include "common/fs/path.h"
#include "common/sys/scratch.h"
#include "common/sys/sys.h"

#include <errno.h>
#include <string.h>
#include <sys/utsname.h>

/* No other process can change these answers, so each is asked for once. */
enum answer { NOT_KNOWN, YES, NO };

static enum answer ask_for_no_filter(void)
{
    if (!path_proc_is_mounted())
        return NO;
    enum answer answer = NOT_KNOWN;
    char *status = scratch_take();
    if (status && sys_read_text("/proc/thread-self/status", status, SCRATCH_SIZE))
        answer = strstr(status, "\nSeccomp:\t0\n") ? YES : NO;
    scratch_return(status);
    return answer;
}

bool no_filter_applies(void)
{
    static enum answer unfiltered;
    if (sandbox_exists())
        return false;
    if (unfiltered == NOT_KNOWN)
        unfiltered = ask_for_no_filter();
    return unfiltered == YES;
}

bool kernel_has_fchmodat2(void)
{
    return SYS(fchmodat2, -1, "", 0, ~0U) == -EINVAL;
}

/* Before Linux 7.0, an audit watch on a file does not record fchmodat2. */
static bool audit_knows_fchmodat2(void)
{
    struct utsname system = {0};
    SYS(uname, &system);
    return system.release[0] >= '7' || strcspn(system.release, ".") > 1;
}

bool new_calls_are_harmless(void)
{
    static enum answer recent;
    if (!no_filter_applies())
        return false;
    if (recent == NOT_KNOWN)
        recent = audit_knows_fchmodat2() && kernel_has_fchmodat2() ? YES : NO;
    return recent == YES;
}
