#include "hardshim/host/systemd/syntax.h"

#include "hardshim/util/cli.h"
#include "hardshim/util/files.h"

#include <ctype.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define BOM "\xef\xbb\xbf"

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    for (size_t length = strlen(text); length && strchr(BLANKS, text[length - 1]);)
        text[--length] = '\0';
    return text;
}

/* The next line that is no comment, joined in place with its continuations; or NULL. */
static char *next_line(char **rest, int *number)
{
    char *start = *rest, *end = start;
    for (char *line; (line = strsep(rest, "\n"));) {
        ++*number;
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

static char *put_utf8(char *out, unsigned long code)
{
    int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(trailing ? 0xff80U >> trailing | code >> 6 * trailing : code);
    while (trailing--)
        *out++ = (char)(0x80 | (code >> 6 * trailing & 0x3f));
    return out;
}

/* Reads what follows a backslash, as systemd.syntax(7) has it, and writes its bytes. */
static char *unescape(char **in, char *out)
{
    static const char letters[] = "abfnrtvs", meanings[] = "\a\b\f\n\r\t\v ";
    char kind = **in;
    *in += !isdigit((unsigned char)kind);
    if (kind == 'u' || kind == 'U')
        return put_utf8(out, take_number(in, kind == 'u' ? 4 : 8, 16));
    const char *letter = strchr(letters, kind);
    if (isdigit((unsigned char)kind))
        kind = (char)take_number(in, 3, 8);
    else if (kind == 'x')
        kind = (char)take_number(in, 2, 16);
    else if (letter)
        kind = meanings[letter - letters];
    *out = kind;
    return out + 1;
}

const char *next_word(char **rest)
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

struct assignment *assignments_in(const char *path, const char *key)
{
    char *rest = file_read(path);
    size_t limit = rest ? strlen(rest) / strlen(key) : 0;
    struct assignment *found = keep(calloc(limit + 1, sizeof *found)), *next = found;
    if (rest && strncmp(rest, BOM, strlen(BOM)) == 0)
        rest += strlen(BOM);
    int number = 0;
    bool counts = true;
    for (char *line; (line = next_line(&rest, &number));) {
        if (*line == '[')
            counts = strcmp(line, strcmp(key, "PartOf") == 0 ? "[Unit]" : "[Service]") == 0;
        if (strcmp(trim(strsep(&line, "=")), key) == 0 && line && counts)
            *next++ = (struct assignment){trim(line), path, format("%s:%d", quoted(path), number)};
    }
    return found;
}
