#include "common/preload/start.h"

#include "common/config/library.h"
#include "common/config/settings.h"
#include "common/log/log.h"
#include "common/preload/real.h"
#include "common/sys/sys.h"

#include <errno.h>

static void start_backtraces(void)
{
    const char *failure = backtrace_load();
    if (failure && library_is_first())
        event_log(&(struct event){
            .event = "no-backtrace", .action = "ignore", .reason = failure, .no_backtrace = true});
}

void library_start(void)
{
    int saved = errno;
    process_start();
    real_start();
    settings_load();
    settings_each_error(log_bad_setting);
    if (settings()->backtrace)
        start_backtraces();
    seal_release();
    errno = saved;
}
