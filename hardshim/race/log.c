#include "hardshim/race/log.h"

#include "hardshim/cli.h"
#include "hardshim/race/names.h"

#include <stdio.h>
#include <string.h>

struct event {
    const char *event, *path, *function, *executable, *backtrace;
};

/* Decodes the value at `*cursor` in place, and moves the cursor to the next key. */
static const char *take_value(char **cursor)
{
    if (**cursor != '"')
        return strsep(cursor, " \n");
    char *value = *cursor, *end = value, *at = value + 1;
    for (; *at && *at != '"'; at++) {
        if (at[0] == '\\' && at[1] == 'x' && at[2] && at[3]) {
            *end++ = (char)strtol((char[]){at[2], at[3], '\0'}, NULL, 16);
            at += 3;
        } else {
            at += at[0] == '\\' && at[1];
            *end++ = *at;
        }
    }
    *cursor = at + strspn(at, "\" ");
    *end = '\0';
    return value;
}

static struct event parse(char *line)
{
    struct event event = {.event = "", .path = ""};
    for (const char *key; (key = strsep(&line, "=")) && line;) {
        const char *value = take_value(&line);
        if (strcmp(key, "event") == 0)
            event.event = value;
        else if (strcmp(key, "path") == 0)
            event.path = value;
        else if (strcmp(key, "function") == 0)
            event.function = value;
        else if (strcmp(key, "executable") == 0)
            event.executable = value;
        else if (strcmp(key, "backtrace") == 0)
            event.backtrace = value;
    }
    return event;
}

static const char *copy(const char *text)
{
    return text ? format("%s", text) : NULL;
}

/* Stops at one name are logged in the order in which they were made. */
static void annotate(const struct event *event)
{
    for (size_t i = 0; i < name_count; i++) {
        if (!names[i].function && strcmp(names[i].path, event->path) == 0) {
            names[i].function = copy(event->function);
            names[i].executable = copy(event->executable);
            names[i].backtrace = copy(event->backtrace);
            return;
        }
    }
}

void log_read(const char *path)
{
    char line[8192];
    bool loaded = false;
    FILE *log = fopen(path, "re");
    while (log && fgets(line, sizeof line, log)) {
        struct event event = parse(line);
        loaded |= strcmp(event.event, "loaded") == 0;
        if (strcmp(event.event, "pause") == 0)
            annotate(&event);
        if (strcmp(event.event, "no-pause") == 0)
            die("the command could not be stopped at %s; run it outside its sandbox",
                quoted(event.path));
    }
    if (log)
        fclose(log);
    if (!loaded)
        die("libmktemp-doctored.so never loaded, so nothing was tested; check that the command "
            "starts, and is a dynamic glibc program");
}
