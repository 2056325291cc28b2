/* Any value comes out as one printable field within its limit, and reads back as itself or, if
 * that is flagged, as its start. */
#include "common/sys/text.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

static void decode(const char *field, char *out)
{
    if (*field != '"') {
        CHECK(!strpbrk(field, " \"\\="));
        strcpy(out, field);
        return;
    }
    for (field++; *field != '"'; field++) {
        CHECK(*field);
        if (*field != '\\') {
            *out++ = *field;
        } else if (*++field == 'x') {
            CHECK(strspn(field + 1, "0123456789abcdef") >= 2);
            *out++ = (char)strtol((char[]){field[1], field[2], 0}, NULL, 16);
            field += 2;
        } else {
            CHECK(*field == '"' || *field == '\\');
            *out++ = *field;
        }
    }
    CHECK(field[1] == '\0');
    *out = '\0';
}

const char *fuzz_round(void)
{
    static const char awkward[] = "\"\\ =\n\r\x1b\x7f\x9bx0a/";
    char value[40] = "", decoded[200];
    for (size_t i = 0, length = below(1 + below(sizeof value)); i < length; i++)
        value[i] = (char)(below(2) ? awkward[below(sizeof awkward - 1)] : 1 + (int)below(255));

    size_t size = 1 + below(sizeof decoded), limit = below(sizeof decoded);
    char *buffer = malloc(size);
    struct text text = text_in(buffer, size);
    text_add(&text, below(2) ? "key=" : "");
    const char *field = buffer + text.length;
    text_add_value(&text, value, limit);

    CHECK(strlen(buffer) == text.length && strlen(field) <= limit);
    CHECK(*field || text.cut);
    for (const char *at = field; *at; at++)
        CHECK(*at >= ' ' && *at <= '~');
    decode(field, decoded);
    CHECK(strncmp(decoded, value, text.cut ? strlen(decoded) : sizeof value) == 0);
    const char *kind = text.cut ? "cut" : *field == '"' ? "quoted" : "bare";
    free(buffer);
    return kind;
}
