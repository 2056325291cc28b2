/* One walk of the shares at launch, for files that a plain mount would leave dangerous. */
#include "hardshim/jail/mounts/mounts.h"

#include <errno.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

static void refuse_socket(const FTSENT *entry)
{
    bool is_unknown = (entry->fts_info == FTS_DNR && eaccess(entry->fts_path, X_OK) == 0) ||
                      (entry->fts_info == FTS_NS && entry->fts_errno == ENAMETOOLONG);
    if (!is_unknown && (entry->fts_info != FTS_DEFAULT || !S_ISSOCK(entry->fts_statp->st_mode)))
        return;
    for (const struct share *at = policy.shares; at; at = at->next)
        if (at->sockets && path_is_under(entry->fts_path, at->source))
            return;
    die("%s is shared and %s, and keeping the jail from that needs Landlock ABI 9 (Linux 7.1); "
        "share less, or allow it with --unix",
        quoted(entry->fts_path), is_unknown ? "may hide a socket" : "is a socket");
}

/* A write clears a file's set-id bits and capabilities, but a write through mmap does not.
 *
 * "chmod -R g+s" leaves every file of a tree setgid, which does nothing unless the group may
 * execute it. A user's jail must be able to work in such a tree. */
static bool is_privileged(const FTSENT *entry)
{
    mode_t mode = entry->fts_info == FTS_F ? entry->fts_statp->st_mode : 0;
    return (mode & S_ISUID) || ((mode & S_ISGID) && ((mode & S_IXGRP) || geteuid() == 0)) ||
           ((mode & 0111) && lgetxattr(entry->fts_path, "security.capability", NULL, 0) > 0);
}

void scan_shares(int landlock_abi)
{
    for (const struct share *at = policy.shares; at; at = at->next) {
        bool checks_sockets = landlock_abi < LANDLOCK_WITH_UNIX && !at->sockets;
        if (at->alias || !(at->writable || checks_sockets))
            continue;
        FTS *tree = walk_tree(at->source, 0);
        for (FTSENT *entry; (entry = fts_read(tree));) {
            if (strcmp(entry->fts_path, "/proc") == 0 || strcmp(entry->fts_path, "/sys") == 0)
                fts_set(tree, entry, FTS_SKIP);
            if (checks_sockets)
                refuse_socket(entry);
            if (at->writable && is_privileged(entry))
                paths_add_with_links(&policy.protected, entry->fts_path);
        }
        if (errno)
            die("cannot search %s: %m", quoted(at->source));
        fts_close(tree);
    }
}
