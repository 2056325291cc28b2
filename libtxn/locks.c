/* Keeps the caller's POSIX locks, such as SQLite's, while we open and close the same files.
 *
 * Such a lock belongs to a descriptor table, and is dropped when any descriptor of its file is
 * closed in that table. So if the process has one on a file that we may open, the work is done by a
 * thread with its own copy of the table, while the calling thread waits.
 */
#include "libtxn/transaction.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef CLOSE_RANGE_UNSHARE
#define CLOSE_RANGE_UNSHARE 2U
#endif

struct job {
    bool (*step)(struct txn *);
    struct txn *txn;
    struct messages *messages; /* those of the calling thread */
    bool has_run, result;
};

static bool has_posix_lock(const char *descriptor)
{
    char text[4096];
    snprintf(text, sizeof text, "/proc/thread-self/fdinfo/%s", descriptor);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t size = read(fd, text, sizeof text);
    close_fd(fd);
    return size > 0 && memmem(text, (size_t)size, " POSIX ", strlen(" POSIX "));
}

static bool has_lock_in_any_tree(const struct store *store)
{
    bool found = false;
    DIR *descriptors = opendir("/proc/thread-self/fd");
    for (const struct dirent *entry; (entry = next_entry(descriptors));)
        if (link_is_below(dirfd(descriptors), entry->d_name, store->target_path) ||
            link_is_below(dirfd(descriptors), entry->d_name, store->path))
            found = found || has_posix_lock(entry->d_name);
    return found;
}

/* pthread_join() can return before the kernel has closed the thread's files, and one that was open
 * for writing could then cause a conflict. */
static void close_all_descriptors(void)
{
    DIR *descriptors = opendir("/proc/thread-self/fd");
    for (const struct dirent *entry; (entry = next_entry(descriptors));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd != dirfd(descriptors))
            close(fd);
    }
}

/* Containers often forbid unshare(). From Linux 5.9 on, closing an empty range does the same. */
static void *run_with_own_table(void *argument)
{
    struct job *job = argument;
    if (unshare(CLONE_FILES) != 0 && syscall(SYS_close_range, ~0U, ~0U, CLOSE_RANGE_UNSHARE) != 0)
        return NULL;
    *thread_messages() = *job->messages;
    job->result = job->step(job->txn);
    job->has_run = true;
    *job->messages = *thread_messages();
    close_all_descriptors();
    return NULL;
}

/* The thread blocks every signal, since the program's handlers expect the program's table. */
bool run_keeping_locks(bool (*step)(struct txn *), struct txn *txn)
{
    if (!has_lock_in_any_tree(&txn->store))
        return step(txn);
    struct job job = {step, txn, .messages = thread_messages()};
    pthread_t thread;
    sigset_t all, mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    bool has_started = pthread_create(&thread, NULL, run_with_own_table, &job) == 0;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (has_started)
        pthread_join(thread, NULL);
    if (job.has_run)
        return job.result;
    tell("warning: this process may lose its POSIX locks in %s, as it cannot start a thread with "
         "descriptors of its own",
         QUOTED(txn->store.target_path));
    return step(txn);
}
