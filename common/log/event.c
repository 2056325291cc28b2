#include "common/config/library.h"
#include "common/config/settings.h"
#include "common/fs/fs.h"
#include "common/log/log.h"
#include "common/sys/sys.h"
#include "common/sys/text.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

/* With its prefix or time stamp a line stays under PIPE_BUF, so that it is written whole. */
#define LINE_SIZE 4032
#define PATH_LIMIT 2048
#define VALUE_LIMIT 512
#define CUT_MARK " truncated=1"

#define EVENTS_PER_WINDOW 20
#define WINDOW_SECONDS 5
#define SUBJECTS 512

/* The rate limit. Threads that race here can only let a few more events through. */
static struct {
    _Atomic pid_t pid; /* a forked child starts afresh */
    _Atomic uint32_t window_start, sent, dropped;
} rate;

/* A subject that another has pushed out is only logged once more. */
LARGE uint64_t delivered_subjects[SUBJECTS];

static bool rate_admits(const struct event *event)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    pid_t pid = sys_getpid();
    bool inherited = atomic_exchange(&rate.pid, pid) != pid;
    if (inherited)
        rate.dropped = 0;
    if (inherited || (uint32_t)now.tv_sec - rate.window_start >= WINDOW_SECONDS) {
        rate.window_start = (uint32_t)now.tv_sec;
        rate.sent = 0;
    }
    return event->unlimited || rate.sent++ < EVENTS_PER_WINDOW ||
           (event->subject && delivered_subjects[event->subject % SUBJECTS] != event->subject);
}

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

/* The account that logged in, which su and sudo do not change. A service has none. */
static void add_login_uid(struct text *line)
{
    char digits[12];
    if (path_proc_is_mounted() && sys_read_text("/proc/self/loginuid", digits, sizeof digits) &&
        digits[0] && strcmp(digits, "4294967295") != 0)
        add_field(line, "loginuid", digits, sizeof digits);
}

/* `work` has room for a path or a call stack before it is escaped. */
static void compose(struct text *line, const struct event *event, uint32_t dropped,
                    struct text work)
{
    const char *executable = event->executable;
    if (!executable)
        executable = path_of_executable(work.data, work.size) ? work.data : program_invocation_name;
    add_field(line, "guard", library_guard_name(), VALUE_LIMIT);
    add_field(line, "event", event->event, VALUE_LIMIT);
    add_field(line, "action", event->action, VALUE_LIMIT);
    add_field(line, "pid", digits_of(event->pid ? event->pid : sys_getpid()).text, VALUE_LIMIT);
    add_field(line, "uid", digits_of(sys_getuid()).text, VALUE_LIMIT);
    add_field(line, "executable", executable, VALUE_LIMIT);
    add_field(line, "path", event->path, PATH_LIMIT);
    add_field(line, "reason", event->reason, VALUE_LIMIT);
    if (dropped)
        add_field(line, "dropped", digits_of(dropped).text, VALUE_LIMIT);
    for (int i = 0; i < EVENT_EXTRA_FIELDS; i++)
        add_field(line, event->extra[i].key, event->extra[i].value, VALUE_LIMIT);
    add_login_uid(line);
    if (settings()->backtrace && !event->no_backtrace) {
        work = text_in(work.data, work.size);
        backtrace_add(&work);
        add_field(line, "backtrace", work.data, LINE_SIZE);
    }
}

/* The line takes the first `line_size` bytes of the buffer. */
static bool emit(const struct event *event, char *buffer, size_t line_size, size_t size)
{
    uint32_t dropped = atomic_exchange(&rate.dropped, 0);
    struct text line = text_in(buffer, line_size - sizeof CUT_MARK);
    compose(&line, event, dropped, text_in(buffer + line_size, size - line_size));
    line.size = line_size;
    text_add(&line, line.cut ? CUT_MARK "\n" : "\n");
    bool delivered = sink_write(line.data, line.length);
    if (!delivered)
        rate.dropped += dropped;
    return delivered;
}

/* A guard that has run out of memory must still be able to say so. */
__attribute__((noinline)) static bool emit_briefly(const struct event *event)
{
    char buffer[384];
    return emit(event, buffer, 256, sizeof buffer);
}

bool event_log(const struct event *event)
{
    int saved = errno;
    bool delivered = false;
    if (rate_admits(event)) {
        char *buffer = scratch_take();
        delivered = buffer ? emit(event, buffer, LINE_SIZE, SCRATCH_SIZE) : emit_briefly(event);
        scratch_return(buffer);
    }
    if (!delivered)
        rate.dropped++;
    else if (event->subject)
        delivered_subjects[event->subject % SUBJECTS] = event->subject;
    errno = saved;
    return delivered;
}

__attribute__((destructor)) static void report_dropped(void)
{
    if (rate.dropped && rate.pid == sys_getpid())
        event_log(&(struct event){
            .event = "dropped",
            .action = "none",
            .reason = "events came faster than the rate limit, or than the log took them",
            .unlimited = true,
            .no_backtrace = true});
}
