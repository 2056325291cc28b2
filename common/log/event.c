#include "common/log/event.h"

#include "common/config/library.h"
#include "common/config/settings.h"
#include "common/fs/path.h"
#include "common/log/backtrace.h"
#include "common/log/rate.h"
#include "common/log/sink.h"
#include "common/sys/scratch.h"
#include "common/sys/sys.h"
#include "common/sys/text.h"

#include <errno.h>
#include <string.h>

/* With its prefix or time stamp a line stays under PIPE_BUF, so that it is written whole. */
#define LINE_SIZE 4032
#define PATH_LIMIT 2048
#define VALUE_LIMIT 512
#define CUT_MARK " truncated=1"

static void add_field(struct text *line, const char *key, const char *value, size_t limit)
{
    if (!value)
        return;
    if (line->length + strlen(key) + sizeof " =\"\"" > line->size) {
        line->cut = true;
        return;
    }
    if (line->length)
        text_add(line, " ");
    text_add(line, key);
    text_add(line, "=");
    text_add_value(line, value, limit);
}

static void add_number(struct text *line, const char *key, uint32_t number)
{
    char buffer[12];
    struct text digits = text_in(buffer, sizeof buffer);
    text_add_number(&digits, number, 10);
    add_field(line, key, buffer, sizeof buffer);
}

/* The account that logged in, which su and sudo do not change. A service has none. */
static void add_login_uid(struct text *line)
{
    char digits[12];
    if (path_proc_is_mounted() && sys_read_text("/proc/self/loginuid", digits, sizeof digits) &&
        digits[0] && strcmp(digits, "4294967295") != 0)
        add_field(line, "loginuid", digits, sizeof digits);
}

/* Returns the count of dropped events that the line reports.
 * `work` has room for a path or a call stack before it is escaped. */
static uint32_t compose(struct text *line, const struct event *event, pid_t pid, struct text work)
{
    const char *executable = event->executable;
    if (!executable)
        executable = path_of_executable(work.data, work.size) ? work.data : program_invocation_name;
    add_field(line, "guard", library_guard_name(), VALUE_LIMIT);
    add_field(line, "event", event->event, VALUE_LIMIT);
    add_field(line, "action", event->action, VALUE_LIMIT);
    add_number(line, "pid", (uint32_t)(event->pid ? event->pid : pid));
    add_number(line, "uid", sys_getuid());
    add_field(line, "executable", executable, VALUE_LIMIT);
    add_field(line, "path", event->path, PATH_LIMIT);
    add_field(line, "reason", event->reason, VALUE_LIMIT);
    uint32_t dropped = rate_take_dropped(pid);
    if (dropped)
        add_number(line, "dropped", dropped);
    for (int i = 0; i < EVENT_EXTRA_FIELDS; i++)
        add_field(line, event->extra[i].key, event->extra[i].value, VALUE_LIMIT);
    add_login_uid(line);
    if (settings()->backtrace && !event->no_backtrace) {
        work = text_in(work.data, work.size);
        backtrace_add(&work);
        add_field(line, "backtrace", work.data, LINE_SIZE);
    }
    return dropped;
}

static bool emit(const struct event *event, pid_t pid, char *buffer, size_t line_size, size_t size)
{
    struct text line = text_in(buffer, line_size - sizeof CUT_MARK);
    uint32_t dropped = compose(&line, event, pid, text_in(buffer + line_size, size - line_size));
    line.size = line_size;
    text_add(&line, line.cut ? CUT_MARK "\n" : "\n");
    bool delivered = sink_write(line.data, line.length);
    if (delivered)
        rate_note_delivered(event->subject);
    else
        rate_note_lost(dropped + 1);
    return delivered;
}

__attribute__((noinline)) static bool emit_briefly(const struct event *event, pid_t pid)
{
    char buffer[384];
    return emit(event, pid, buffer, 256, sizeof buffer);
}

bool event_log(const struct event *event)
{
    int saved = errno;
    pid_t pid = sys_getpid();
    bool delivered = false;
    if (event->unlimited || rate_admits(pid, event->subject)) {
        char *buffer = scratch_take();
        if (buffer)
            delivered = emit(event, pid, buffer, LINE_SIZE, SCRATCH_SIZE);
        else
            delivered = emit_briefly(event, pid);
        scratch_return(buffer);
    }
    errno = saved;
    return delivered;
}

__attribute__((destructor)) static void report_dropped(void)
{
    if (rate_has_dropped())
        event_log(&(struct event){
            .event = "dropped",
            .action = "none",
            .reason = "events came faster than the rate limit, or than the log took them",
            .unlimited = true,
            .no_backtrace = true});
}
