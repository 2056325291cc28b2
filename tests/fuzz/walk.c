/* On a random tree under the working directory, a walk ends where the kernel's own lookup does, or
 * with the same error, and leaves no descriptor open. */
#include "common/fs/walk.h"
#include "common/sys/text.h"
#include "tests/fuzz/fuzz.h"
#include "tests/victims/old_libc.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOOKUPS 100

static const char *const names[] = {"a", "b", "c"};
static char top[PATH_MAX];

static void random_path(char *out)
{
    static const char *const parts[] = {"a", "b", "c", "a", "b", "c", ".", ".."};
    struct text path = text_in(out, PATH_MAX);
    if (!below(5))
        text_add(&path, below(4) ? top : "/proc/self/cwd/tree/");
    for (size_t left = 1 + below(1 + below(5)); left > 0; left--) {
        text_add(&path, PICK(parts));
        for (size_t i = below(300) ? 0 : NAME_MAX; i > 0; i--)
            text_add(&path, "x");
        if (left > 1 || !below(5))
            text_add(&path, below(5) ? "/" : "//");
    }
}

/* Creates by plain names only, so nothing lands outside the tree. */
static void populate(int dir, int depth) // NOLINT(misc-no-recursion): three levels
{
    for (size_t i = 0; i < COUNT(names); i++) {
        char target[PATH_MAX];
        size_t kind = below(8);
        if (kind < 3 && depth > 0) {
            CHECK(mkdirat(dir, names[i], 0700) == 0);
            int child = openat(dir, names[i], O_PATH);
            populate(child, depth - 1);
            close(child);
        } else if (kind < 6) {
            random_path(target);
            CHECK(symlinkat(below(30) ? target : "/", dir, names[i]) == 0);
        } else if (kind < 7) {
            CHECK(mknodat(dir, names[i], S_IFREG | 0600, 0) == 0);
        }
    }
}

static bool accept(const struct walk *walk)
{
    return walk;
}

/* What is trusted is looked at by name, and the rest is pinned. */
static bool trust_by_chance(uid_t owner)
{
    (void)owner;
    return below(2);
}

static int compare(int dir)
{
    char path[PATH_MAX];
    struct inode expected;
    random_path(path);
    bool follow = below(3);
    int kernel = inode_at(dir, path, follow ? 0 : AT_SYMLINK_NOFOLLOW, &expected);
    struct walk walk = {
        .start = dir, .path = path, .trusts = trust_by_chance, .follows_last = follow};
    int ours = walk_to_end(&walk, accept);
    walk_end(&walk);
    /* A loop of long links fills the walk's buffer before it reaches the limit on links. */
    bool agreed = ours == kernel || (kernel == -ELOOP && ours == -ENAMETOOLONG);
    if (!agreed)
        fprintf(stderr, "%s: the kernel says %d, the walk %d\n", path, kernel, ours);
    CHECK(agreed && (ours != 0 || inode_same(&expected, &walk.inode)));
    return kernel;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

const char *fuzz_round(void)
{
    CHECK(getcwd(top, sizeof top - sizeof "/tree/") && mkdir("tree", 0700) == 0);
    strcat(top, "/tree/");
    int dir = open("tree", O_PATH), result = 0;
    populate(dir, 2);
    for (int i = 0; i < LOOKUPS; i++)
        result = compare(dir);
    for (int fd = dir + 1; fd < dir + 4; fd++)
        CHECK(fcntl(fd, F_GETFD) == -1);
    CHECK(close(dir) == 0 && nftw("tree", remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
    return result ? strerrorname_np(-result) : "found";
}
