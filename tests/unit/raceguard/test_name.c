#include "common/sys/sys.h"
#include "libraceguard-lite/names/name.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool spells(struct name probed, struct name opened)
{
    struct name_key key = name_key(probed, 0);
    return name_is_spelled(opened, &key);
}

static bool meet(struct name a, struct name b)
{
    cr_assert_eq(spells(a, b), spells(b, a));
    return spells(a, b);
}

static uint64_t entry_of(struct name name, uint64_t secret)
{
    return name_key(name, secret).entry;
}

#define HERE(path) ((struct name){AT_FDCWD, path})

Test(name, spellings_meet)
{
    cr_assert_eq(chdir("/usr/lib"), 0);
    struct name under_usr = {open("/usr", O_PATH), "lib/no/such"};
    cr_assert(meet(HERE("/usr/lib/no/such"), HERE("no//./such")));
    cr_assert(meet(HERE("/usr/lib/no/such"), HERE("../lib/no/such")));
    cr_assert(meet(HERE("/usr/lib/no/such"), under_usr));
}

Test(name, other_names_do_not)
{
    cr_assert_not(meet(HERE("/no/a/b"), HERE("/no/b/a")));
    cr_assert_not(meet(HERE("/no/ab/c"), HERE("/no/a/bc")));
    cr_assert_not(meet(HERE("/no/x/../such"), HERE("/no/such")));
    cr_assert_not(meet(HERE("/usr/such"), HERE("/etc/such")));
}

Test(name, an_entry_is_known_through_links)
{
    cr_assert_eq(chdir("/usr"), 0);
    uint64_t entry = entry_of(HERE("/usr/such"), 0);
    cr_assert_eq(entry_of(HERE("/proc/self/cwd/such/"), 0), entry);
    cr_assert_eq(entry_of(HERE("such"), 0), entry);
    cr_assert_neq(entry_of(HERE("lib/such"), 0), entry);
    cr_assert_neq(entry_of(HERE("such"), 12345), entry);
    cr_assert_eq(entry_of(HERE("/no/such"), 0), 0);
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
