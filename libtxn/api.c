/* The functions of txn.h. A transaction is known by its descriptor. None is a cancellation point,
 * since one that was cut short would keep its locks. */
#include "txn.h"

#include "libtxn/engine.h"
#include "libtxn/message.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>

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

static int end_call(int state, int result)
{
    pthread_setcancelstate(state, NULL);
    return result;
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
    if (flags & ~(TXN_NO_SYNC | TXN_DISCARD))
        return fail(EINVAL, "unknown flags %#x", flags);
    return true;
}

int txn_begin(const char *directory)
{
    int state = begin_call();
    struct running *running = malloc(sizeof *running);
    if (!running) {
        fail(ENOMEM, "out of memory");
        return end_call(state, -1);
    }
    if (!engine_begin(&running->txn, directory, 0, NULL)) {
        free(running);
        return end_call(state, -1);
    }
    int fd = running->txn.tree;
    fstat(fd, &running->root);
    pthread_mutex_lock(&all_lock);
    running->next = all;
    all = running;
    pthread_mutex_unlock(&all_lock);
    return end_call(state, fd);
}

int txn_commit_with(int txn, unsigned flags)
{
    int state = begin_call();
    if (!flags_are_known(flags))
        return end_call(state, -1);
    struct running *running = take_from_list(txn);
    bool ok = running && engine_commit(&running->txn, flags, NULL);
    free(running);
    return end_call(state, ok ? 0 : -1);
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
        return end_call(state, -1);
    engine_abort(&running->txn);
    free(running);
    return end_call(state, 0);
}

int txn_undo(const char *directory, unsigned flags)
{
    int state = begin_call();
    if (!flags_are_known(flags) || !engine_undo(directory, flags, NULL))
        return end_call(state, -1);
    return end_call(state, 0);
}

const char *txn_message(void)
{
    return message_text();
}
