#include "common/sys/text.h"

#include <criterion/criterion.h>
#include <fnmatch.h>
#include <string.h>

Test(glob, matches_the_whole_text)
{
    cr_expect(glob_match("", ""));
    cr_expect(glob_match("/tmp/a", "/tmp/a"));
    cr_expect_not(glob_match("/tmp/a", "/tmp/ab"));
    cr_expect_not(glob_match("tmp/a", "/tmp/a"));
    cr_expect_not(glob_match("?", ""));
}

Test(glob, star_crosses_slashes_and_leading_dots)
{
    cr_expect(glob_match("/tmp/*", "/tmp/a/.b"));
    cr_expect(glob_match("*.lock", "/a.lock/b.lock"));
    cr_expect_not(glob_match("*.lock", "/a.lock/b"));
}

Test(glob, sets)
{
    cr_expect(glob_match("[a-cx]", "b"));
    cr_expect(glob_match("[a-cx]", "x"));
    cr_expect_not(glob_match("[a-cx]", "d"));
    cr_expect(glob_match("[!a-c]", "d"));
    cr_expect_not(glob_match("[!a-c]", "c"));
    cr_expect(glob_match("[]]", "]"));
    cr_expect(glob_match("[a-]", "-"));
    cr_expect(glob_match("[\x80-\xff]", "\xe9"));
}

Test(glob, backslash_quotes_the_next_byte)
{
    cr_expect(glob_match("\\*\\[a]", "*[a]"));
    cr_expect_not(glob_match("\\*", "a"));
}

Test(glob, unfinished_syntax_is_literal)
{
    cr_expect(glob_match("[a-", "[a-"));
    cr_expect(glob_match("a\\", "a\\"));
    cr_expect_not(glob_match("[a", "a"));
}

/* A matcher that backtracks into every star would never finish. */
Test(glob, many_stars)
{
    char text[4096] = {0};

    memset(text, 'a', sizeof text - 1);
    cr_expect_not(glob_match("*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*b", text));
}

/* The number's digits in bijective base `count`, so that counting reaches every sequence. */
static void spell(unsigned number, const char *const *pieces, unsigned count, char *out)
{
    *out = '\0';
    for (; number; number = (number - 1) / count)
        out = stpcpy(out, pieces[(number - 1) % count]);
}

Test(glob, agrees_with_fnmatch_on_every_short_pattern)
{
    static const char *const elements[] = {"a", "/", "*", "?", "[a-b]", "[!a]", "\\*"};
    static const char *const letters[] = {"a", "b", "/", "*"};
    char pattern[32];
    char text[8];

    for (unsigned p = 0; p <= 7 + 7 * 7 + 7 * 7 * 7 + 7 * 7 * 7 * 7; p++) {
        spell(p, elements, 7, pattern);
        for (unsigned t = 0; t <= 4 + 4 * 4 + 4 * 4 * 4 + 4 * 4 * 4 * 4; t++) {
            spell(t, letters, 4, text);
            if (glob_match(pattern, text) != (fnmatch(pattern, text, 0) == 0))
                cr_assert_fail("pattern %s, text %s", pattern, text);
        }
    }
}
