#include "libtxn/message.h"

#include "common/sys/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local struct messages messages;

struct messages *thread_messages(void)
{
    return &messages;
}

void message_clear(void)
{
    messages.lines[0] = '\0';
}

const char *message_text(void)
{
    return messages.lines;
}

bool message_is_long(void)
{
    return strlen(messages.lines) > sizeof messages.lines / 2;
}

__attribute__((format(printf, 1, 0))) static void add(const char *line, va_list arguments)
{
    size_t used = strlen(messages.lines);
    if (used + 2 < sizeof messages.lines) {
        vsnprintf(messages.lines + used, sizeof messages.lines - used - 1, line, arguments);
        memcpy(strchr(messages.lines + used, '\0'), "\n", 2);
    }
}

void tell(const char *line, ...)
{
    va_list arguments;
    va_start(arguments, line);
    add(line, arguments);
    va_end(arguments);
}

bool fail(int error, const char *line, ...)
{
    va_list arguments;
    va_start(arguments, line);
    errno = error;
    add(line, arguments);
    va_end(arguments);
    messages.failure = error == EAGAIN ? EBUSY : error;
    return false;
}

bool fail_with_conflict(void)
{
    messages.failure = EAGAIN;
    return false;
}

int last_failure(void)
{
    return messages.failure;
}

struct quoted_path quoted_path(const char *directory, const char *path)
{
    struct quoted_path joined, quoted;
    struct text text = text_in(quoted.text, sizeof quoted.text);
    snprintf(joined.text, sizeof joined.text, "%s%s%s", directory, *path ? "/" : "", path);
    text_add_value(&text, joined.text, sizeof quoted.text);
    return quoted;
}
