/* We read git's files ourselves. Running git would cost a process for each file, and would run it
 * on files that a jailed program may have written. */
#include "common/sys/sys.h"
#include "hardshim/jail/git/git.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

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
    if (!S_ISREG(mode_of(file)))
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

void git_read_config(const char *file, git_setting_handler *found)
{
    char section[32] = "", key[32], text[PATH_MAX];
    FILE *stream = open_regular(file);
    if (!stream)
        return;
    while (read_setting(stream, section, key, text))
        found(file, format("%s.%s", section, key), text + strspn(text, "= \t"));
    fclose(stream);
}

bool git_key_is(const char *key, const char *pattern)
{
    return fnmatch(pattern, key, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

const char *git_path(const char *directory, const char *name)
{
    return *name == '/' ? name : format("%s/%s", directory, name);
}

bool git_has(const char *directory, const char *name)
{
    return path_exists(git_path(directory, name));
}

const char *git_read_pointer(const char *directory, const char *name, const char *prefix)
{
    char text[PATH_MAX];
    struct stat status;
    const char *file = git_path(directory, name);
    if (stat(file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size >= PATH_MAX ||
        !sys_read_text(file, text, sizeof text) || strncmp(text, prefix, strlen(prefix)) != 0)
        return NULL;
    for (char *end = strchr(text, '\0'); end > text && strchr("\r\n", end[-1]);)
        *--end = '\0';
    return resolve_path(git_path(directory, text + strlen(prefix)));
}

bool is_git_directory(const char *path)
{
    return git_has(path, "HEAD") &&
           (git_has(path, "commondir") || (git_has(path, "objects") && git_has(path, "refs")));
}

/* git can use a repository in a directory that may be searched but not listed. */
static bool make_listable(const char *directory)
{
    mode_t mode = mode_of(directory) & ALLPERMS;
    return (mode & (S_IRUSR | S_IXUSR)) == S_IXUSR && chmod(directory, mode | S_IRUSR) == 0;
}

void git_find_repositories(const char *directory, void (*on_git_directory)(const char *git),
                           void (*on_work_tree)(const char *top))
{
    FTS *tree = walk_tree(directory, FTS_NOSTAT);
    for (FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_DNR && make_listable(entry->fts_path))
            fts_set(tree, entry, FTS_AGAIN);
        if (entry->fts_info == FTS_DP)
            continue;
        if (strcmp(entry->fts_name, ".git") == 0)
            on_work_tree(parent_path(entry->fts_path));
        if (strcmp(entry->fts_name, "HEAD") == 0 && is_git_directory(parent_path(entry->fts_path)))
            on_git_directory(parent_path(entry->fts_path));
    }
    fts_close(tree);
}
