#include "hardshim/util/json.h"

#include "hardshim/util/cli.h"

#include <stdio.h>
#include <string.h>

/* The length of the character at `text`, or 0 if there is no valid one. */
static size_t character_length(const char *text)
{
    for (size_t length = 1; length <= 4 && text[length - 1]; length++) {
        json_t *valid = json_stringn(text, length);
        json_decref(valid);
        if (valid)
            return length;
    }
    return 0;
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    json_t *value = json_string(text);
    if (value)
        return value;
    char *copy = keep(malloc(4 * strlen(text) + 1)), *end = copy;
    while (*text) {
        size_t length = character_length(text);
        if (length) {
            end = mempcpy(end, text, length);
            text += length;
        } else {
            end += sprintf(end, "\\x%02x", (unsigned char)*text++);
        }
    }
    return allocated(json_stringn(copy, (size_t)(end - copy)));
}

void json_print(json_t *value)
{
    json_dumpf(allocated(value), stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    putchar('\n');
    json_decref(value);
}
