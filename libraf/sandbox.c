#include "libraf/sandbox.h"

#include "common/event.h"
#include "common/real.h"
#include "common/settings.h"
#include "libraf/coroutines.h"

#include <stdarg.h>
#include <sys/prctl.h>

static bool entered, announced;

void sandbox_entering(void)
{
    enum raf_scan scan = settings()->raf_scan;
    if (entered || announced || scan == RAF_SCAN_OFF)
        return;
    if (scan == RAF_SCAN_MEMORY || coroutines_known()) {
        event_log(&(struct event){
            .event = "sandboxed", .action = "keep", .reason = SANDBOX_OBSTACLE, .unlimited = true});
        announced = true;
    }
}

void sandbox_note_result(long result)
{
    if (result >= 0)
        entered = true;
}

bool sandbox_entered(void)
{
    return entered;
}

bool sandbox_announced(void)
{
    return entered && announced;
}

DECLARE_REAL(prctl);

WRAPPER int prctl(int option, ...)
{
    va_list list;
    va_start(list, option);
    unsigned long a = va_arg(list, unsigned long), b = va_arg(list, unsigned long);
    unsigned long c = va_arg(list, unsigned long), d = va_arg(list, unsigned long);
    va_end(list);

    /* A null filter only asks whether the kernel has seccomp. */
    bool installs = option == PR_SET_SECCOMP && b;
    if (installs)
        sandbox_entering();
    int result = REAL(prctl)(option, a, b, c, d);
    if (installs)
        sandbox_note_result(result);
    return result;
}
