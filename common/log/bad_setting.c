#include "common/log/bad_setting.h"

#include "common/log/event.h"
#include "common/sys/process.h"
#include "common/sys/text.h"

/* A file's errors are outside the rate limit, which they must not use up before an attack. The
 * caller of a set-id program sees its stderr, and may have no right to read the file. */
void log_bad_setting(const struct config_error *error)
{
    static const char actions[][16] = {[IGNORED_SETTING] = "ignore",
                                       [IGNORED_SECTION] = "ignore-section",
                                       [IGNORED_FILE] = "ignore-file"};
    char digits[12];
    struct text number = text_in(digits, sizeof digits);
    text_add_number(&number, error->line, 10);
    struct event event = {.event = "bad-setting",
                          .action = actions[error->ignored],
                          .path = error->path,
                          .reason = error->cause,
                          .extra = {{"line", error->line ? digits : NULL},
                                    {"setting", error->name},
                                    {"value", error->value}},
                          .unlimited = error->path,
                          .no_backtrace = true};
    if (process_is_set_id())
        event.extra[1].value = event.extra[2].value = NULL;
    event_log(&event);
}
