#include "hardshim/txn/background.h"

#include "libtxn/descriptors.h"
#include "libtxn/remove.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* Our caller may be waiting for a pipe to close, or for a lock that we have inherited. */
static void close_all_but(int kept)
{
    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors)
        _exit(1);
    for (const struct dirent *entry; (entry = next_entry(descriptors));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd != kept && fd != dirfd(descriptors))
            close(fd);
    }
    closedir(descriptors);
}

/* If the process fails or is killed, the next run deletes the rest and reports any error. */
bool start_deleting(const struct store *store, const struct slot *slot)
{
    pid_t child = fork();
    if (child != 0)
        return child > 0;
    sigset_t none;
    sigemptyset(&none);
    if (setsid() < 0 || sigprocmask(SIG_SETMASK, &none, NULL) != 0 || fchdir(store->fd) != 0)
        _exit(1);
    close_all_but(slot->fd);
    remove_tree(AT_FDCWD, slot->name);
    close(slot->fd);
    /* Closing the store removes it, if this was all that it held. */
    struct store reopened;
    if (store_open(&reopened, store->target_path, ANY_TARGET))
        store_close(&reopened);
    _exit(0);
}
