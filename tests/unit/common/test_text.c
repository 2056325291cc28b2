#include "common/sys/text.h"

#include <criterion/criterion.h>
#include <string.h>

Test(text, fills_the_buffer_exactly_and_then_cuts)
{
    char buffer[] = "????????";
    struct text text = text_in(buffer, 6);

    cr_expect_str_empty(buffer);
    text_add(&text, "abc");
    text_add_bytes(&text, "defg", 2);
    cr_expect_not(text.cut);
    text_add(&text, "h");
    cr_expect(text.cut);
    cr_expect_eq(text.length, 5);
    cr_expect_arr_eq(buffer, "abcde\0??", sizeof buffer);
}

static void expect_number(uint64_t number, unsigned base, const char *expected)
{
    char buffer[80];
    struct text text = text_in(buffer, sizeof buffer);

    text_add_number(&text, number, base);
    cr_expect_str_eq(buffer, expected);
}

Test(text, numbers)
{
    expect_number(0, 10, "0");
    expect_number(0755, 8, "755");
    expect_number(0xbeef, 16, "beef");
    expect_number(UINT64_MAX, 10, "18446744073709551615");
}

static void expect_value(const char *value, size_t limit, const char *expected, bool cut)
{
    char buffer[80];
    struct text text = text_in(buffer, sizeof buffer);

    text_add_value(&text, value, limit);
    cr_expect_str_eq(buffer, expected);
    cr_expect_eq(text.cut, cut, "for %s", expected);
}

Test(text, only_a_plain_word_is_bare)
{
    expect_value("/tmp/a-b.c", 64, "/tmp/a-b.c", false);
    expect_value("", 64, "\"\"", false);
    expect_value("a b", 64, "\"a b\"", false);
    expect_value("a=b", 64, "\"a=b\"", false);
    expect_value("\"\\", 64, "\"\\\"\\\\\"", false);
    expect_value("\n\x7f\xff", 64, "\"\\x0a\\x7f\\xff\"", false);
}

Test(text, a_cut_value_keeps_its_quotes_and_whole_escapes)
{
    expect_value("abcdef", 6, "abcdef", false);
    expect_value("abcdefg", 6, "\"abcd\"", true);
    expect_value("a\n", 7, "\"a\\x0a\"", false);
    expect_value("a\n", 6, "\"a\"", true);
    expect_value("a\"", 4, "\"a\"", true);
    expect_value("ab", 1, "", true);
}

Test(text, a_value_never_outgrows_the_buffer)
{
    for (size_t size = 3; size < 24; size++) {
        char buffer[32];
        memset(buffer, '?', sizeof buffer);
        struct text text = text_in(buffer, size);

        text_add_value(&text, "a \n\"\\\xff and more than fits", 1000);
        cr_assert(text.cut);
        cr_assert_eq(strlen(buffer), text.length);
        cr_assert_lt(text.length, size);
        cr_assert_eq(buffer[text.length - 1], '"');
        cr_assert_eq(buffer[size], '?');
    }
}
