#include "libtxn/message.h"

#include "common/sys/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char lines[16384];

void message_clear(void)
{
    lines[0] = '\0';
}

void message_cut(size_t length)
{
    lines[length] = '\0';
}

const char *message_text(void)
{
    return lines;
}

bool message_is_long(void)
{
    return strlen(lines) > sizeof lines / 2;
}

__attribute__((format(printf, 1, 0))) static void add(const char *line, va_list arguments)
{
    int saved = errno;
    size_t used = strlen(lines);
    if (used + 2 < sizeof lines) {
        vsnprintf(lines + used, sizeof lines - used - 1, line, arguments);
        memcpy(strchr(lines + used, '\0'), "\n", 2);
    }
    errno = saved;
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
    if (error == EAGAIN)
        errno = EBUSY;
    return false;
}

struct quoted_path quoted_path(const char *directory, const char *path)
{
    struct quoted_path joined, quoted;
    struct text text = text_in(joined.text, sizeof joined.text);
    text_add(&text, directory);
    if (*path)
        text_add(&text, "/");
    text_add(&text, path);
    text = text_in(quoted.text, sizeof quoted.text);
    text_add_value(&text, joined.text, sizeof quoted.text);
    return quoted;
}
