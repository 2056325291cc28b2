/* Known lines, untidily written, read as what they mean. Damage to some lines changes no other
 * line's meaning, unless it is a NUL, which spoils the file. */
#include "common/config/config.h"
#include "common/sys/text.h"
#include "tests/fuzz/fuzz.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define MAX_LINES 12
#define FILE_SIZE 2048

static const struct sample {
    enum config_kind kind;
    const char *name, *value;
} samples[] = {
    {CONFIG_PAIR, "log", "/var/log/a b#c"},
    {CONFIG_PAIR, "raf.scan", "memory"},
    {CONFIG_PAIR, "raceguard.mode", "kill"},
    {CONFIG_PAIR, "raceguard.allow", "/srv/[a-z]=*"},
    {CONFIG_PAIR, "raceguard.trust", "4294967294"},
    {CONFIG_BAD_LINE, "raceguard.trust", "4294967296"},
    {CONFIG_BAD_LINE, "raceguard.mood", "off"},
    {CONFIG_SECTION, "/usr/bin/[a-z]*", NULL},
    {CONFIG_BAD_SECTION, "relative", NULL},
};
static const char *const blanks[] = {"", "", " ", "\t", "  \t", "\xc2\xa0"};
static const char *const endings[] = {"\n", "\r\n", "\r"};
static const char *const comments[] = {"", "", " # a = \"b", "\t; [c]"};

static void add_sample(struct text *file, const struct sample *sample)
{
    const char *quote = below(3) ? "" : "\"";
    text_add(file, PICK(blanks));
    for (const char *at = sample->name; sample->value && *at; at++)
        text_add_bytes(file, &(char){(char)(below(2) ? toupper(*at) : *at)}, 1);
    const char *parts[] = {PICK(blanks),
                           sample->value ? "=" : "[",
                           PICK(blanks),
                           quote,
                           sample->value ? sample->value : sample->name,
                           quote,
                           PICK(blanks),
                           sample->value ? "" : "]",
                           PICK(comments)};
    for (size_t i = 0; i < COUNT(parts); i++)
        text_add(file, parts[i]);
}

/* In memory of just the size needed, so that the sanitizer sees any read beyond it. */
static char *copy_of(const char *text, size_t length)
{
    return memcpy(malloc(length + 1), text, length);
}

static bool same(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static void check_meaning(const struct text *file, const struct sample *const *lines, size_t count)
{
    char *text = copy_of(file->data, file->length);
    struct config_reader reader = config_reader_on(text, file->length);
    struct config_line line;
    struct config_value value;
    for (size_t i = 0; i < count; i++) {
        if (!lines[i])
            continue;
        CHECK(config_read_setting(&reader, &line, &value));
        CHECK(line.number == i + 1 && line.kind == lines[i]->kind);
        CHECK(text_is_word(line.name, lines[i]->name) && same(line.value, lines[i]->value));
    }
    CHECK(!config_read_setting(&reader, &line, &value));
    free(text);
}

/* Each line reads in the file as it does alone. */
static void check_lines_agree(const struct text *file)
{
    char *text = copy_of(file->data, file->length);
    struct config_reader whole = config_reader_on(text, file->length);
    struct config_line a, b;
    struct config_value value;
    unsigned number = 1;
    for (const char *at = file->data; *at; number++) {
        size_t length = strcspn(at, "\r\n");
        char *line = copy_of(at, length);
        struct config_reader alone = config_reader_on(line, length);
        if (config_read_setting(&alone, &b, &value)) {
            CHECK(config_read_setting(&whole, &a, &value) && a.number == number);
            CHECK(a.kind == b.kind && same(a.name, b.name) && same(a.value, b.value));
        }
        free(line);
        at += length;
        at += *at == '\r';
        at += *at == '\n';
    }
    CHECK(!config_read_setting(&whole, &a, &value));
    free(text);
}

static void check_refused(const struct text *file)
{
    char *text = copy_of(file->data, file->length);
    struct config_reader reader = config_reader_on(text, file->length);
    struct config_line line;
    struct config_value value;
    CHECK(config_read_setting(&reader, &line, &value) && line.kind == CONFIG_BAD_FILE);
    CHECK(!config_read_setting(&reader, &line, &value));
    free(text);
}

const char *fuzz_round(void)
{
    char buffer[FILE_SIZE];
    struct text file = text_in(buffer, sizeof buffer);
    const struct sample *lines[MAX_LINES];
    size_t count = 1 + below(MAX_LINES);
    text_add(&file, below(4) ? " " : "\xef\xbb\xbf");
    for (size_t i = 0; i < count; i++) {
        lines[i] = below(4) ? &PICK(samples) : NULL;
        if (lines[i])
            add_sample(&file, lines[i]);
        else
            text_add(&file, below(2) ? " " : "#log = stderr");
        text_add(&file, i + 1 < count || below(2) ? PICK(endings) : "");
    }
    check_meaning(&file, lines, count);

    static const char syntax[] = "[]=\"#; \r\n\xc2\xef";
    for (size_t i = below(20); i > 0; i--)
        buffer[below(file.length)] = (char)(below(3) ? PICK(syntax) : (int)below(256));
    bool has_nul = strlen(buffer) < file.length;
    (has_nul ? check_refused : check_lines_agree)(&file);
    return has_nul ? "refused" : "read";
}
