#include "libraceguard-lite/name.h"
#include "libraceguard-lite/readable.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool meet(struct name a, struct name b, uint64_t secret)
{
    return name_keys_meet(name_key(a, secret), name_key(b, secret));
}

#define HERE(path) ((struct name){AT_FDCWD, path})

Test(name, spellings_meet)
{
    cr_assert_eq(chdir("/usr/lib"), 0);
    struct name under_usr = {open("/usr", O_PATH), "lib/no/such"};
    cr_assert(meet(HERE("/usr/lib/no/such"), HERE("no//./such"), 0));
    cr_assert(meet(HERE("/usr/lib/no/such"), HERE("../lib/no/such"), 0));
    cr_assert(meet(HERE("/usr/lib/no/such"), under_usr, 0));
}

Test(name, other_names_do_not)
{
    cr_assert_not(meet(HERE("/no/a/b"), HERE("/no/b/a"), 0));
    cr_assert_not(meet(HERE("/no/ab/c"), HERE("/no/a/bc"), 0));
    cr_assert_not(meet(HERE("/no/x/../such"), HERE("/no/such"), 0));
    cr_assert_not(meet(HERE("/usr/such"), HERE("/etc/such"), 0));
}

Test(name, a_secret_key_takes_dot_dot_literally)
{
    cr_assert(meet(HERE("/../no/such"), HERE("/no/such"), 0));
    cr_assert_not(meet(HERE("/../no/such"), HERE("/no/such"), 12345));
}

Test(name, the_quick_key_follows_the_working_directory)
{
    static const char *const directories[] = {"/usr", "/usr/lib", "/"};
    static const char *const paths[] = {
        "such",      "other",    "lib/such",   "lib/other", "../such", "../../../../../such",
        "/usr/such", "/no/such", "/no//other", "lib/such/", "lib/.",   "lib/..",
        "..",        "...",      "a"};
    for (size_t d = 0; d < 3; d++) {
        cr_assert_eq(chdir(directories[d]), 0);
        name_directory_changed();
        for (size_t p = 0; p < sizeof paths / sizeof *paths; p++) {
            struct name_key quick;
            cr_expect_eq(name_key_and_tag(HERE(paths[p]), 1, &quick), name_tag(paths[p]));
            struct name_key exact = name_key(HERE(paths[p]), 0);
            cr_assert_arr_eq(&quick, &exact, sizeof quick, "%s in %s", paths[p], directories[d]);
        }
    }
}

Test(name, validity_is_the_kernels)
{
    size_t size = 2 * (size_t)sysconf(_SC_PAGESIZE);
    char *start = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *end = start + size;
    cr_assert_eq(mprotect(end, size, PROT_NONE), 0);
    memset(start, 'a', size);
    cr_assert_not(name_is_valid(NULL));
    cr_assert_not(name_is_valid(end - 10));
    end[-1] = '\0';
    cr_assert_not(name_is_valid(end - 1));
    cr_assert(name_is_valid(end - PATH_MAX));
    cr_assert_not(name_is_valid(end - PATH_MAX - 1));
}

static uint64_t mix(uint64_t value)
{
    value *= UINT64_C(0xd6e8feb86659fd93);
    return value ^ (value >> 32);
}

/* Two directories of 16 bytes, whose second words make up for the difference in their first. */
Test(name, a_colliding_directory_does_not_spoil_the_key_of_another)
{
    char real[] = "/no/such/parent/name", twin[sizeof real];
    uint64_t words[2], other[2];
    memcpy(words, real, sizeof words);
    for (uint64_t change = 1;; change++) {
        other[0] = words[0] + (change << 8);
        other[1] = words[1] + mix(mix(16) + words[0]) - mix(mix(16) + other[0]);
        memcpy(mempcpy(twin, other, sizeof other), "name", sizeof "name");
        if (strlen(twin) == strlen(real) && twin[15] == '/')
            break;
    }
    struct name_key quick, exact = name_key(HERE(real), 0);
    name_key_and_tag(HERE(twin), 1, &quick);
    name_key_and_tag(HERE(real), 1, &quick);
    cr_assert_arr_eq(&quick, &exact, sizeof quick);
}
