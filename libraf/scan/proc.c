#include "libraf/scan/proc.h"

#include "common/sys/sys.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>

int proc_open(const char *path)
{
    int fd = sys_open(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    if (fd < 0)
        return fd;
    struct statfs system = {0};
    if (SYS(fstatfs, fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC)
        return fd;
    sys_close(fd);
    return -1;
}

static bool refill(struct proc_reader *reader)
{
    long count = SYS(read, reader->fd, reader->buffer, reader->size);
    reader->failed = count < 0;
    reader->next = 0;
    reader->filled = count > 0 ? (size_t)count : 0;
    return count > 0;
}

bool proc_read_line(struct proc_reader *reader, char *line, size_t size)
{
    size_t length = 0;
    while (reader->next < reader->filled || refill(reader)) {
        char byte = reader->buffer[reader->next++];
        if (byte == '\n') {
            line[length] = '\0';
            return true;
        }
        if (length + 1 < size)
            line[length++] = byte;
    }
    return false;
}

static unsigned digit_value(char digit)
{
    if (digit >= '0' && digit <= '9')
        return (unsigned)(digit - '0');
    if (digit >= 'a' && digit <= 'f')
        return (unsigned)(digit - 'a' + 10);
    return ~0U;
}

uintptr_t proc_number(const char **text, unsigned base)
{
    uintptr_t number = 0;
    for (; digit_value(**text) < base; ++*text)
        number = number * base + digit_value(**text);
    return number;
}

long proc_status(const char *label)
{
    char buffer[256] = {0}, line[48];
    struct proc_reader reader = {
        .fd = proc_open("/proc/self/status"), .buffer = buffer, .size = sizeof buffer};
    if (reader.fd < 0)
        return -1;
    long value = -1;
    while (value < 0 && proc_read_line(&reader, line, sizeof line)) {
        if (strncmp(line, label, strlen(label)) != 0)
            continue;
        const char *digits = line + strlen(label);
        digits += strspn(digits, " \t");
        value = (long)proc_number(&digits, 10);
    }
    sys_close(reader.fd);
    return value;
}
