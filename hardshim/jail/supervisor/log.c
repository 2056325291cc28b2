#include "common/log/log.h"
#include "common/config/config.h"
#include "common/config/settings.h"
#include "hardshim/jail/launch/launch.h"
#include "hardshim/jail/supervisor/supervisor.h"

#include <unistd.h>

/* Root may have its environment from a user, by way of a setuid program. */
void log_start(void)
{
    const char *variable = config_variable(KEY_LOG), *inherited = getenv(variable);
    struct config_value value;
    if (policy.log && *policy.log == '/')
        paths_add_with_links(&policy.protected, policy.log);
    if (policy.log) {
        setenv(variable, policy.log, true);
    } else if (geteuid() == 0 && inherited && !config_parse_value(KEY_LOG, inherited, &value) &&
               value.number == LOG_TO_FILE) {
        say("warning: a file name in %s is ignored for root; use --log", variable);
        unsetenv(variable);
    }
    settings_load();
    settings_each_error(log_bad_setting);
}

void log_denial(const struct request *request, const char *event, const char *protocol,
                const struct endpoint *address, const char *reason)
{
    char executable[PATH_MAX] = "";
    bool known = readlink(request_proc(request, "exe"), executable, sizeof executable - 1) > 0;
    pid_t process = request_process(request);
    event_log(
        &(struct event){.event = event,
                        .action = "deny",
                        .reason = reason,
                        .pid = process > 0 ? process : (pid_t)request->call.pid,
                        .executable = known ? executable : "unknown",
                        .extra = {{"protocol", protocol}, {"address", endpoint_text(address).text}},
                        .no_backtrace = true});
    terminal_end_line();
}
