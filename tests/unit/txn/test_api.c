#include "txn.h"

#include "libtxn/tree.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define THREADS 8
#define TURNS 20

static char home[] = "/tmp/hs-txn-XXXXXX";

static bool put(int directory, const char *name, int value)
{
    int fd = openat(directory, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return write(fd, &value, sizeof value) == sizeof value && close(fd) == 0;
}

static int get(int directory, const char *name)
{
    int value = -1, fd = openat(directory, name, O_RDONLY | O_CLOEXEC);
    bool whole = read(fd, &value, sizeof value) == sizeof value;
    close(fd);
    return whole ? value : -1;
}

static int open_descriptors(void)
{
    int count = 0;
    for (int fd = 0; fd < 1024; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static void set_up(void)
{
    cr_assert(mkdtemp(home) && chdir(home) == 0 && mkdir("dir", 0700) == 0);
    cr_assert(put(AT_FDCWD, "dir/count", 0));
}

static void tear_down(void)
{
    cr_assert(remove_tree(AT_FDCWD, home));
}

TestSuite(txn, .init = set_up, .fini = tear_down);

Test(txn, commit_abort_and_undo)
{
    int descriptors = open_descriptors();
    int txn = txn_begin("dir");
    cr_assert(put(txn, "count", 1));
    cr_assert_eq(get(AT_FDCWD, "dir/count"), 0);
    cr_assert_eq(chdir("/"), 0);
    cr_assert_eq(txn_commit(txn), 0);
    cr_assert_str_empty(txn_message());
    cr_assert_eq(chdir(home), 0);
    cr_assert_eq(get(AT_FDCWD, "dir/count"), 1);

    txn = txn_begin("dir");
    cr_assert(put(txn, "count", 2));
    cr_assert_eq(txn_abort(txn), 0);
    cr_assert_eq(get(AT_FDCWD, "dir/count"), 1);

    cr_assert_eq(txn_undo("dir", 0), 0);
    cr_assert_eq(get(AT_FDCWD, "dir/count"), 0);
    cr_assert(txn_undo("dir", 0) == -1 && errno == ENOENT);
    cr_assert_eq(open_descriptors(), descriptors);
}

Test(txn, a_conflict_names_the_path_and_the_kept_tree)
{
    int txn = txn_begin("dir");
    cr_assert(put(AT_FDCWD, "dir/count", 5));
    cr_assert(txn_commit(txn) == -1 && errno == EAGAIN);
    cr_assert(strstr(txn_message(), "changed: count\n") && strstr(txn_message(), "/kept-"));
    cr_assert_eq(get(AT_FDCWD, "dir/count"), 5);
}

/* Returns the tree that the last message has named. */
static int open_kept_tree(void)
{
    const char *words = strstr(txn_message(), "is kept in ");
    char path[256];
    cr_assert(words && sscanf(words, "is kept in %255s", path) == 1);
    return open(path, O_DIRECTORY | O_CLOEXEC);
}

Test(txn, an_abort_keeps_what_was_renamed_or_linked_in)
{
    cr_assert(mkdir("folder", 0700) == 0 && put(AT_FDCWD, "folder/moved", 1));
    cr_assert(put(AT_FDCWD, "linked", 2) && put(AT_FDCWD, "replacement", 3));
    cr_assert(put(AT_FDCWD, "dir/untouched", 4));
    int txn = txn_begin("dir");
    cr_assert_eq(renameat(AT_FDCWD, "folder", txn, "folder"), 0);
    cr_assert(linkat(AT_FDCWD, "linked", txn, "linked", 0) == 0 && unlink("linked") == 0);
    cr_assert_eq(renameat(AT_FDCWD, "replacement", txn, "count"), 0);
    cr_assert_eq(txn_abort(txn), 0);
    int kept = open_kept_tree();
    cr_assert(get(kept, "folder/moved") == 1 && get(kept, "linked") == 2);
    cr_assert(get(kept, "count") == 3 && get(kept, "untouched") == -1);
}

Test(txn, an_abort_keeps_no_link_to_the_real_directory)
{
    int txn = txn_begin("dir");
    cr_assert_eq(linkat(AT_FDCWD, "dir/count", txn, "again", 0), 0);
    cr_assert_eq(txn_abort(txn), 0);
    cr_assert_str_empty(txn_message());
    cr_assert_eq(txn_commit(txn_begin("dir")), 0);
}

Test(txn, a_commit_of_nothing_is_the_one_to_undo)
{
    int txn = txn_begin("dir");
    cr_assert(put(txn, "count", 1) && txn_commit(txn) == 0);
    cr_assert_eq(txn_commit(txn_begin("dir")), 0);
    cr_assert_eq(txn_undo("dir", 0), 0);
    cr_assert_eq(get(AT_FDCWD, "dir/count"), 1);
    cr_assert(txn_undo("dir", 0x400) == -1 && errno == EINVAL);
}

Test(txn, misuse)
{
    cr_assert(txn_begin("missing") == -1 && errno == ENOENT && strstr(txn_message(), "missing"));
    cr_assert(txn_begin("dir/count") == -1 && errno == ENOTDIR);
    cr_assert(txn_commit(-1) == -1 && errno == EBADF);
    cr_assert(txn_abort(STDERR_FILENO) == -1 && errno == EBADF);
    int txn = txn_begin("dir");
    cr_assert(txn_commit_with(txn, 64) == -1 && errno == EINVAL);
    cr_assert_eq(txn_abort(txn), 0);
    cr_assert(txn_abort(txn) == -1 && errno == EBADF);
}

static void *add(void *failures)
{
    for (int done = 0; done < TURNS;) {
        int txn = txn_begin("dir");
        bool added = txn >= 0 && put(txn, "count", get(txn, "count") + 1);
        if (added && txn_commit_with(txn, TXN_NO_SYNC | TXN_DISCARD) == 0)
            done++;
        else if (errno != EAGAIN)
            return cr_log_error("%s", txn_message()), failures;
    }
    return NULL;
}

Test(txn, threads_lose_no_update)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, add, threads), 0);
    for (int i = 0; i < THREADS; i++) {
        void *failed;
        cr_assert(pthread_join(threads[i], &failed) == 0 && !failed);
    }
    cr_assert_eq(get(AT_FDCWD, "dir/count"), THREADS * TURNS);
}
