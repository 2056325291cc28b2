/* The syntax is that of git-config(1). Running git for this would cost a process for each file, and
 * git may not be the same one that the user runs. */
#include "hardshim/jail/policy/git_config.h"

#include "hardshim/jail/policy/policy.h"
#include "hardshim/util/cli.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_INCLUDED_FILES 100

/* Reads up to the end of a value or comment. Quotes and escapes are taken out. */
static void read_value(FILE *stream, char value[PATH_MAX])
{
    size_t length = 0, trimmed = 0;
    bool in_quotes = false, in_comment = false;
    for (int c; (c = getc(stream)) != EOF && c != '\n';) {
        in_comment |= !in_quotes && (c == '#' || c == ';');
        in_quotes ^= c == '"';
        bool is_blank = !in_quotes && isspace(c);
        if (in_comment || c == '"' || (is_blank && !length))
            continue;
        if (c == '\\' && (c = getc(stream)) == '\r')
            c = getc(stream);
        if (c == '\n' || length == PATH_MAX - 1)
            continue;
        value[length++] = (char)c;
        trimmed = is_blank ? trimmed : length;
    }
    value[trimmed] = '\0';
}

/* Reads up to the closing bracket, which may also stand in a quoted subsection. */
static void read_section(FILE *stream, char name[32])
{
    bool in_quotes = false;
    if (fscanf(stream, "%31[A-Za-z]", name) != 1)
        *name = '\0';
    for (int c; (c = getc(stream)) != EOF && c != '\n' && (in_quotes || c != ']');) {
        in_quotes ^= c == '"';
        if (c == '\\')
            getc(stream);
    }
}

/* A jailed program may have left a FIFO in a file's place. */
static FILE *open_regular(const char *file)
{
    struct stat status;
    if (stat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    return fdopen(open(file, O_RDONLY | O_NONBLOCK | O_CLOEXEC), "r");
}

/* Reads the next "key = value", and any section header before it. */
static bool read_setting(FILE *stream, char section[32], char key[32], char value[PATH_MAX])
{
    for (int c; (c = getc(stream)) != EOF;) {
        if (c == '[')
            read_section(stream, section);
        if (!isalpha(c) && c != '#' && c != ';')
            continue;
        ungetc(c, stream);
        bool has_key = fscanf(stream, "%31[A-Za-z0-9-]", key) == 1;
        read_value(stream, value);
        if (has_key)
            return true;
    }
    return false;
}

void git_config_scan(const char *file, void (*found)(const char *key, const char *value))
{
    const char *files[MAX_INCLUDED_FILES] = {file};
    for (size_t i = 0, count = 1; i < count; i++) {
        char section[32] = "", key[32], text[PATH_MAX];
        FILE *stream = open_regular(files[i]);
        while (stream && read_setting(stream, section, key, text)) {
            const char *value = policy_expand_home(text + strspn(text, "= \t"));
            if ((*value && strcasecmp(section, "core") == 0) ||
                strcasecmp(section, "extensions") == 0)
                found(key, value);
            if (!*value || strncasecmp(section, "include", 7) != 0 || strcasecmp(key, "path") != 0)
                continue;
            if (count == MAX_INCLUDED_FILES)
                die("--project: %s includes too many files, or itself", quoted(file));
            int directory_length = *value == '/' ? 0 : (int)(basename(files[i]) - files[i]);
            files[count] = format("%.*s%s", directory_length, files[i], value);
            found("path", files[count++]);
        }
        if (stream)
            fclose(stream);
    }
}
