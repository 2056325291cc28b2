#include "libraceguard-lite/guard/new_calls.h"

#include "common/fs/path.h"
#include "common/sys/scratch.h"
#include "common/sys/sys.h"

#include <errno.h>
#include <string.h>
#include <sys/utsname.h>

bool no_filter_applies(void)
{
    char *status = sandbox_exists() ? NULL : scratch_take();
    bool is_free = status && path_proc_is_mounted() &&
                   sys_read_text("/proc/thread-self/status", status, SCRATCH_SIZE) &&
                   strstr(status, "\nSeccomp:\t0\n");
    scratch_return(status);
    return is_free;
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

/* No other process can change the answer, so it is asked for once. */
bool new_calls_are_harmless(void)
{
    static enum { NOT_KNOWN, YES, NO } answer;
    if (answer == NOT_KNOWN) {
        bool harmless = no_filter_applies() && audit_knows_fchmodat2() && kernel_has_fchmodat2();
        answer = harmless ? YES : NO;
    }
    return answer == YES && !sandbox_exists();
}
