/* The functions of txn.h. A transaction is known by its descriptor. None is a cancellation point,
 * since one that was cut short would keep its locks. */
#include "libtxn/transaction.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

static struct running {
    struct running *next;
    struct stat root;
    struct txn txn;
} * all;
static pthread_mutex_t all_lock = PTHREAD_MUTEX_INITIALIZER;

static int begin_call(void)
{
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    message_clear();
    return state;
}

static int end_call(int state, bool ok)
{
    pthread_setcancelstate(state, NULL);
    if (!ok)
        errno = last_failure();
    return ok ? 0 : -1;
}

/* Removes a transaction from the list. The inode is compared too, since the program may have
 * closed the descriptor, and got its number back for another file. */
static struct running *take_from_list(int fd)
{
    struct stat root;
    struct running *found = NULL;
    pthread_mutex_lock(&all_lock);
    for (struct running **link = &all; *link; link = &(*link)->next) {
        if ((*link)->txn.tree == fd && fstat(fd, &root) == 0 &&
            root.st_dev == (*link)->root.st_dev && root.st_ino == (*link)->root.st_ino) {
            found = *link;
            *link = found->next;
            break;
        }
    }
    pthread_mutex_unlock(&all_lock);
    if (!found)
        fail(EBADF, "descriptor %d is not a running transaction", fd);
    return found;
}

static bool flags_are_known(unsigned flags)
{
    return !(flags & ~(TXN_NO_SYNC | TXN_DISCARD)) || fail(EINVAL, "unknown flags %#x", flags);
}

int txn_begin(const char *directory)
{
    int state = begin_call();
    struct running *running = malloc(sizeof *running);
    if (!running)
        return end_call(state, fail(ENOMEM, "out of memory"));
    if (!engine_begin(&running->txn, directory, 0)) {
        free(running);
        return end_call(state, false);
    }
    int fd = running->txn.tree;
    fstat(fd, &running->root);
    pthread_mutex_lock(&all_lock);
    running->next = all;
    all = running;
    pthread_mutex_unlock(&all_lock);
    end_call(state, true);
    return fd;
}

int txn_commit_with(int txn, unsigned flags)
{
    int state = begin_call();
    struct running *running = flags_are_known(flags) ? take_from_list(txn) : NULL;
    if (!running)
        return end_call(state, false);
    running->txn.store.flags = flags;
    bool ok = engine_commit(&running->txn);
    free(running);
    return end_call(state, ok);
}

int txn_commit(int txn)
{
    return txn_commit_with(txn, 0);
}

int txn_abort(int txn)
{
    int state = begin_call();
    struct running *running = take_from_list(txn);
    if (!running)
        return end_call(state, false);
    engine_abort(&running->txn);
    free(running);
    return end_call(state, true);
}

int txn_undo(const char *directory, unsigned flags)
{
    int state = begin_call();
    return end_call(state, flags_are_known(flags) && engine_undo(directory, flags));
}

const char *txn_message(void)
{
    return message_text();
}
