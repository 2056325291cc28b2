#include "common/sys/text.h"

#include <string.h>

struct text text_in(char *buffer, size_t size)
{
    buffer[0] = '\0';
    return (struct text){.data = buffer, .size = size};
}

static size_t room(const struct text *text)
{
    return text->size - 1 - text->length;
}

void text_add_bytes(struct text *text, const char *bytes, size_t count)
{
    if (count > room(text)) {
        count = room(text);
        text->cut = true;
    }
    memcpy(text->data + text->length, bytes, count);
    text->length += count;
    text->data[text->length] = '\0';
}

void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

static const char digits[] = "0123456789abcdef";

void text_add_number(struct text *text, uint64_t number, unsigned base)
{
    char buffer[64];
    size_t start = sizeof buffer;
    do {
        buffer[--start] = digits[number % base];
        number /= base;
    } while (number);
    text_add_bytes(text, buffer + start, sizeof buffer - start);
}

struct digits digits_of(uint64_t number)
{
    struct digits result;
    text_add_number(&(struct text){.data = result.text, .size = sizeof result.text}, number, 10);
    return result;
}

static size_t escape(unsigned char byte, char out[4])
{
    if (byte < ' ' || byte > '~') {
        out[0] = '\\';
        out[1] = 'x';
        out[2] = digits[byte >> 4];
        out[3] = digits[byte & 15];
        return 4;
    }
    size_t length = 0;
    if (byte == '"' || byte == '\\')
        out[length++] = '\\';
    out[length++] = (char)byte;
    return length;
}

static bool is_plain(const char *value)
{
    for (const char *at = value; *at; at++)
        if (*at <= ' ' || *at > '~' || *at == '"' || *at == '\\' || *at == '=')
            return false;
    return *value != '\0';
}

void text_add_value(struct text *text, const char *value, size_t limit)
{
    if (limit > room(text))
        limit = room(text);
    if (is_plain(value) && strlen(value) <= limit) {
        text_add(text, value);
        return;
    }
    if (limit < 2) {
        text->cut = true;
        return;
    }
    size_t end = text->length + limit - 1;
    text_add(text, "\"");
    for (; *value; value++) {
        char escaped[4];
        size_t length = escape((unsigned char)*value, escaped);
        if (text->length + length > end) {
            text->cut = true;
            break;
        }
        text_add_bytes(text, escaped, length);
    }
    text_add(text, "\"");
}

static int lower_case(char letter)
{
    if (letter >= 'A' && letter <= 'Z')
        return letter - 'A' + 'a';
    return letter;
}

/* Not strcasecmp, which depends on the host's locale. */
bool text_is_word(const char *value, const char *word)
{
    static const char spaces[] = " \t\r\n";
    value += strspn(value, spaces);
    for (; *word; value++, word++)
        if (lower_case(*value) != *word)
            return false;
    return value[strspn(value, spaces)] == '\0';
}
