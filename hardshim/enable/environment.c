#include "hardshim/enable/environment.h"

#include "hardshim/cli.h"
#include "hardshim/enable/files.h"
#include "hardshim/enable/unit.h"

#include <ctype.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BLANKS " \t\r\n"
#define BOM "\xef\xbb\xbf"

struct survey {
    const char *unit, *variable;
    const char *path; /* the file being read */
    bool after_ours;
    const char *value;
    const char *overrider, *unsetter, *root_changer; /* the files that do so, or NULL */
    char *environment_files;                         /* one on each line */
};

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    for (size_t length = strlen(text); length && strchr(BLANKS, text[length - 1]);)
        text[--length] = '\0';
    return text;
}

static char *without_bom(char *text)
{
    if (text && strncmp(text, BOM, strlen(BOM)) == 0)
        return text + strlen(BOM);
    return text;
}

/* The next line that is no comment, joined in place with its continuations; or NULL. */
static char *next_line(char **rest)
{
    char *start = *rest, *end = start;
    for (char *line; (line = strsep(rest, "\n"));) {
        line = trim(line);
        if (*line == '#' || *line == ';')
            continue;
        size_t length = strlen(line), backslashes = 0;
        while (backslashes < length && line[length - backslashes - 1] == '\\')
            backslashes++;
        end = (char *)memmove(end, line, length) + length;
        if (backslashes % 2 == 0)
            break;
        end[-1] = ' ';
    }
    if (start)
        *end = '\0';
    return start;
}

/* Reads a number of at most `digits` digits. */
static unsigned long take_number(char **in, int digits, int base)
{
    const char *number = format("%.*s", digits, *in);
    *in += strlen(number);
    return strtoul(number, NULL, base);
}

static char *put_byte(char *out, unsigned long byte)
{
    *out = (char)byte;
    return out + 1;
}

static char *put_utf8(char *out, unsigned long code)
{
    if (code < 0x80)
        return put_byte(out, code);
    int trailing = 1 + (code >= 0x800) + (code >= 0x10000);
    out = put_byte(out, 0xff80U >> trailing | code >> 6 * trailing);
    while (trailing--)
        out = put_byte(out, 0x80 | (code >> 6 * trailing & 0x3f));
    return out;
}

/* Reads what follows a backslash, as systemd.syntax(7) has it, and writes its bytes. */
static char *unescape(char **in, char *out)
{
    static const char letters[] = "abfnrtvs", meanings[] = "\a\b\f\n\r\t\v ";
    unsigned char kind = (unsigned char)**in;
    if (isdigit(kind))
        return put_byte(out, take_number(in, 3, 8));
    ++*in;
    if (kind == 'x')
        return put_byte(out, take_number(in, 2, 16));
    if (kind == 'u')
        return put_utf8(out, take_number(in, 4, 16));
    if (kind == 'U')
        return put_utf8(out, take_number(in, 8, 16));
    const char *letter = strchr(letters, kind);
    if (letter)
        return put_byte(out, (unsigned char)meanings[letter - letters]);
    return put_byte(out, kind);
}

/* The next word, unquoted in place; or NULL. */
static const char *next_word(char **rest)
{
    char *word = *rest + strspn(*rest, BLANKS), *in = word, *out = word, quote = '\0';
    if (!*word)
        return NULL;
    while (*in && (quote || !strchr(BLANKS, *in))) {
        char c = *in++;
        if (c == '\\' && *in)
            out = unescape(&in, out);
        else if (c == quote)
            quote = '\0';
        else if (!quote && (c == '"' || c == '\''))
            quote = c;
        else
            *out++ = c;
    }
    *rest = in + (*in != '\0');
    *out = '\0';
    return quote ? NULL : word;
}

static void set_value(struct survey *survey, const char *value)
{
    if (survey->after_ours)
        survey->overrider = survey->path;
    else
        survey->value = value;
}

/* An empty value resets a list. */
static void apply(struct survey *survey, const char *key, char *value)
{
    if (strcmp(key, "Environment") == 0) {
        if (!*value)
            set_value(survey, "");
        const char *start = format("%s=", survey->variable);
        for (const char *word; (word = next_word(&value));)
            if (strncmp(word, start, strlen(start)) == 0)
                set_value(survey, word + strlen(start));
    } else if (strcmp(key, "UnsetEnvironment") == 0) {
        if (!*value)
            survey->unsetter = NULL;
        for (const char *word; (word = next_word(&value));)
            if (strcmp(word, survey->variable) == 0)
                survey->unsetter = survey->path;
    } else if (strcmp(key, "EnvironmentFile") == 0) {
        if (*value)
            survey->environment_files =
                format("%s%s\n", survey->environment_files, value + (*value == '-'));
        else
            survey->environment_files = value;
    } else if (strcmp(key, "RootDirectory") == 0 || strcmp(key, "RootImage") == 0) {
        survey->root_changer = *value ? survey->path : NULL;
    }
}

static void read_unit_file(struct survey *survey, const char *path)
{
    char *rest = without_bom(file_read(path));
    bool in_service = false;
    survey->path = path;
    for (char *line; (line = next_line(&rest));) {
        if (*line == '[')
            in_service = strcmp(line, "[Service]") == 0;
        char *key = strsep(&line, "=");
        if (in_service && line)
            apply(survey, trim(key), trim(line));
    }
}

/* What %LETTER stands for, as a glob. A specifier that we cannot expand matches anything. */
static const char *specifier_value(const char *unit, char letter)
{
    const char *at = strchr(unit, '@'), *suffix = strrchr(unit, '.');
    if (letter == '%')
        return "%";
    if (letter == 'E')
        return "/etc";
    if (letter == 't')
        return "/run";
    if (letter == 'i' && unit_template(unit))
        return format("%.*s", (int)(suffix - at - 1), at + 1);
    if (letter == 'p')
        return format("%.*s", (int)((at ? at : suffix) - unit), unit);
    return "*";
}

/* An environment file's name as a glob. */
static const char *expand(const char *unit, const char *name)
{
    const char *pattern = "";
    for (const char *mark; (mark = strchr(name, '%')) && mark[1]; name = mark + 2)
        pattern =
            format("%s%.*s%s", pattern, (int)(mark - name), name, specifier_value(unit, mark[1]));
    return format("%s%s", pattern, name);
}

static bool sets(const char *environment_file, const char *variable)
{
    struct stat status;
    if (stat(environment_file, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    if (access(environment_file, R_OK) != 0) {
        say("warning: cannot check %s for %s: %m", quoted(environment_file), variable);
        return false;
    }
    char *rest = without_bom(file_read(environment_file));
    for (char *line; (line = next_line(&rest));)
        if (strcmp(trim(strsep(&line, "=")), variable) == 0 && line)
            return true;
    return false;
}

static void warn(const struct survey *survey, const char *remedy)
{
    char *rest = survey->environment_files;
    for (const char *name; (name = strsep(&rest, "\n")) && *name;) {
        glob_t files = {0};
        glob(expand(survey->unit, name), GLOB_NOESCAPE, NULL, &files);
        for (size_t i = 0; i < files.gl_pathc; i++)
            if (sets(files.gl_pathv[i], survey->variable))
                say("warning: the EnvironmentFile %s sets %s, which overrides the drop-in; %s",
                    quoted(files.gl_pathv[i]), survey->variable, remedy);
        globfree(&files);
    }
    if (survey->overrider)
        say("warning: %s is read later and overrides %s; rename it to sort before " DROP_IN_NAME
            ", then enable again",
            quoted(survey->overrider), survey->variable);
    if (survey->unsetter)
        say("warning: %s unsets %s, which overrides the drop-in; change that, or use "
            "'hardshim enable --system'",
            quoted(survey->unsetter), survey->variable);
}

static struct survey survey_of(const char *unit, const char *variable)
{
    struct survey survey = {
        .unit = unit, .variable = variable, .value = "", .environment_files = format("%s", "")};
    read_unit_file(&survey, unit_file(unit));
    for (const char **path = unit_drop_ins(unit); *path; path++) {
        int order = strcmp(basename(*path), DROP_IN_NAME);
        survey.after_ours = order > 0;
        if (order != 0)
            read_unit_file(&survey, *path);
    }
    return survey;
}

const char *inherited_preload(const char *unit)
{
    struct survey survey = survey_of(unit, "LD_PRELOAD");
    warn(&survey, "add the guards there");
    if (survey.root_changer)
        say("warning: %s gives the service another root directory; make the guards visible there "
            "with BindReadOnlyPaths=",
            quoted(survey.root_changer));
    return survey.value;
}

void warn_if_overridden(const char *unit, const char *variable)
{
    struct survey survey = survey_of(unit, variable);
    warn(&survey, "remove it there");
}
