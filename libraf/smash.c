/* Reporting a failed stack-protector check. */
#include "common/event.h"
#include "common/real.h"
#include "libraf/renew.h"
#include "libraf/repair.h"

#include <stddef.h>

#define HINT                                                                                       \
    "this stack was not scanned at fork; if the program uses coroutines, set RAF_SCAN=memory"

WRAPPER __attribute__((noreturn)) void __stack_chk_fail(void);
DECLARE_REAL(__stack_chk_fail);

void __stack_chk_fail(void)
{
    /* The damage may reach whatever logging or a backtrace depends on. */
    static __thread volatile bool reporting;
    if (!reporting) {
        reporting = true;
        event_log(&(struct event){
            .event = "stack-smashed",
            .action = "abort",
            .reason = "a frame's canary has changed",
            .extra = {{"renewed", renew_has_happened() ? "yes" : "no"},
                      {"hint", repair_missed_this_stack() ? HINT : NULL}},
            .unlimited = true,
        });
        reporting = false;
    }
    REAL(__stack_chk_fail)();
    __builtin_unreachable();
}
