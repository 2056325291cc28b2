#include "common/log/event.h"

#include "common/config/library.h"
#include "common/config/settings.h"
#include "common/fs/path.h"
#include "common/log/backtrace.h"
#include "common/log/sink.h"
#include "common/sys/scratch.h"
#include "common/sys/sys.h"
#include "common/sys/text.h"

#include <errno.h>
#include <string.h>
#include <time.h>

/* With its prefix or time stamp a line stays under PIPE_BUF, so that it is written whole. */
#define LINE_SIZE 4032
#define PATH_LIMIT 2048
#define VALUE_LIMIT 512
#define CUT_MARK " truncated=1"

#define EVENTS_PER_WINDOW 20
#define WINDOW_SECONDS 5

static struct {
    pid_t pid; /* a forked child starts afresh */
    uint32_t window_start, sent, dropped;
} rate;

static bool within_rate(pid_t pid)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    bool inherited = __atomic_exchange_n(&rate.pid, pid, __ATOMIC_RELAXED) != pid;
    if (inherited)
        __atomic_store_n(&rate.dropped, 0, __ATOMIC_RELAXED);
    uint32_t age = (uint32_t)now.tv_sec - __atomic_load_n(&rate.window_start, __ATOMIC_RELAXED);
    if (inherited || age >= WINDOW_SECONDS) {
        __atomic_store_n(&rate.window_start, (uint32_t)now.tv_sec, __ATOMIC_RELAXED);
        __atomic_store_n(&rate.sent, 0, __ATOMIC_RELAXED);
    }
    if (__atomic_fetch_add(&rate.sent, 1, __ATOMIC_RELAXED) < EVENTS_PER_WINDOW)
        return true;
    __atomic_fetch_add(&rate.dropped, 1, __ATOMIC_RELAXED);
    return false;
}

static uint32_t take_dropped(pid_t pid)
{
    if (rate.pid == pid)
        return __atomic_exchange_n(&rate.dropped, 0, __ATOMIC_RELAXED);
    return 0;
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

static void add_number(struct text *line, const char *key, uint32_t number)
{
    char buffer[12];
    struct text digits = text_in(buffer, sizeof buffer);
    text_add_number(&digits, number, 10);
    add_field(line, key, buffer, sizeof buffer);
}

/* `work` has room for a path or a call stack before it is escaped. */
static void compose(struct text *line, const struct event *event, pid_t pid, struct text work)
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
    uint32_t dropped = take_dropped(pid);
    if (dropped)
        add_number(line, "dropped", dropped);
    for (int i = 0; i < EVENT_EXTRA_FIELDS; i++)
        add_field(line, event->extra[i].key, event->extra[i].value, VALUE_LIMIT);
    if (settings()->backtrace && !event->no_backtrace) {
        work = text_in(work.data, work.size);
        backtrace_add(&work);
        add_field(line, "backtrace", work.data, LINE_SIZE);
    }
}

static void emit(const struct event *event, pid_t pid, char *buffer, size_t line_size, size_t size)
{
    struct text line = text_in(buffer, line_size - sizeof CUT_MARK);
    compose(&line, event, pid, text_in(buffer + line_size, size - line_size));
    line.size = line_size;
    text_add(&line, line.cut ? CUT_MARK "\n" : "\n");
    sink_write(line.data, line.length);
}

__attribute__((noinline)) static void emit_briefly(const struct event *event, pid_t pid)
{
    char buffer[384];
    emit(event, pid, buffer, 256, sizeof buffer);
}

void event_log(const struct event *event)
{
    int saved = errno;
    pid_t pid = sys_getpid();
    if (event->unlimited || within_rate(pid)) {
        char *buffer = scratch_take();
        if (buffer)
            emit(event, pid, buffer, LINE_SIZE, SCRATCH_SIZE);
        else
            emit_briefly(event, pid);
        scratch_return(buffer);
    }
    errno = saved;
}

__attribute__((destructor)) static void report_dropped(void)
{
    if (rate.dropped && rate.pid == sys_getpid())
        event_log(&(struct event){.event = "dropped",
                                  .action = "none",
                                  .reason = "events came faster than the rate limit",
                                  .unlimited = true,
                                  .no_backtrace = true});
}
