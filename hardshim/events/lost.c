/* A guard sends its events to /dev/log, or else to stderr. If neither leads to the journal, they
 * leave no trace, so the report must name whatever is in that state.
 *
 * sshd, postfix and many others keep unprivileged children in a chroot at all times. To name them
 * would make every report incomplete. So a chrooted process counts only if it is root's, or if its
 * chroot holds something that the race guard could object to.
 */
#include "hardshim/events/events.h"
#include "hardshim/host/libraries.h"
#include "hardshim/host/proc.h"
#include "hardshim/host/systemd/systemctl.h"
#include "hardshim/host/tree.h"
#include "hardshim/util/cli.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_FILES_SEARCHED 100000

static bool unit_loses_events(struct unit unit)
{
    /* A list that starts with "~" names what is forbidden. */
    const char *families = unit_property(unit, "RestrictAddressFamilies");
    bool forbids_unix = (*families == '~') == (strstr(families, "AF_UNIX") != NULL);
    bool has_root = *unit_property(unit, "RootDirectory") || *unit_property(unit, "RootImage");
    const char *key =
        unit_has(unit, "StandardError", "inherit") ? "StandardOutput" : "StandardError";
    /* A forking daemon closes the stderr that it was given. */
    bool has_stderr = strncmp(unit_property(unit, key), "journal", strlen("journal")) == 0 &&
                      !unit_has(unit, "Type", "forking");
    return unit_has(unit, "LoadState", "loaded") && (forbids_unix || has_root) && !has_stderr;
}

/* The journal's sockets all lie on one file system. A socket elsewhere is another syslog daemon's.
 * An absolute symlink must be followed from the process's root, not from ours. */
static bool reaches_dev_log(pid_t pid)
{
    struct stat ours, theirs;
    const char *target = proc_link(pid, "root/dev/log");
    const char *path = format("/proc/%d/root%s", pid, *target == '/' ? target : "/dev/log");
    return stat(path, &theirs) == 0 && S_ISSOCK(theirs.st_mode) && stat("/dev/log", &ours) == 0 &&
           theirs.st_dev == ours.st_dev;
}

/* systemd names the stream that it gave to a service in JOURNAL_STREAM. */
static bool stderr_is_journal(pid_t pid)
{
    struct stat file;
    if (stat(format("/proc/%d/fd/2", pid), &file) != 0 || !S_ISSOCK(file.st_mode))
        return false;
    return proc_has_variable(
        pid, format("JOURNAL_STREAM=%ju:%ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino));
}

static bool is_guarded(pid_t pid)
{
    return guards_mentioned_in(proc_maps(pid));
}

struct search {
    uid_t uid;
    size_t files;
    bool is_exposed;
};

/* Looks for another account's symlink, or a directory where anyone can plant one. A tree that is
 * too large to search is taken to have one. */
static bool find_exposure(const struct tree_entry *entry, void *context)
{
    struct search *search = context;
    struct stat file;
    search->is_exposed |= entry->error || ++search->files > MAX_FILES_SEARCHED;
    if (search->is_exposed || (entry->type != DT_LNK && entry->type != DT_DIR) ||
        fstatat(entry->directory, entry->name, &file, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    if (S_ISLNK(file.st_mode))
        search->is_exposed = file.st_uid != 0 && file.st_uid != search->uid;
    else
        search->is_exposed = file.st_mode & S_IWOTH;
    return !search->is_exposed;
}

/* A daemon's many workers share one answer. A network file system is not searched, as that could
 * hang, and so counts. /proc, where rtkit-daemon lives, holds nobody's files. */
static bool may_have_events(uid_t uid, const char *root)
{
    static json_t *answers;
    if (uid == 0 || !path_is_local(root))
        return uid == 0 || strcmp(root, "/proc") != 0;
    if (!answers)
        answers = allocated(json_object());
    const char *key = format("%u%s", uid, root);
    if (!json_object_get(answers, key)) {
        struct search search = {.uid = uid};
        tree_walk(root, find_exposure, &search);
        json_object_set_new_nocheck(answers, key, json_boolean(search.is_exposed));
    }
    return json_is_true(json_object_get(answers, key));
}

/* A container's events belong in its own log, not in this journal. */
static bool is_in_container(pid_t pid)
{
    return !proc_shares(pid, "ns/pid") || !proc_shares(pid, "ns/user");
}

void find_lost_events(void)
{
    struct units units = systemd_is_running() ? systemd_units("*.service") : (struct units){0};
    for (int i = 0; i < units.count; i++)
        if (unit_loses_events(units.items[i]))
            add_gap(format("%s may be cut off from /dev/log, and its stderr does not reach the "
                           "journal, so its events may be lost.",
                           quoted(units.items[i].name)));

    /* A daemon that calls chroot() itself shows only in /proc. */
    struct pids all = proc_all();
    for (size_t i = 0; i < all.count; i++) {
        pid_t pid = all.items[i];
        const char *root = proc_link(pid, "root");
        if (strlen(root) <= strlen("/") || is_in_container(pid) || !is_guarded(pid))
            continue;
        if (!reaches_dev_log(pid) && !stderr_is_journal(pid) &&
            may_have_events(proc_uid(pid), root))
            add_gap(format("%s runs in the chroot %s and cannot reach the journal, so its events "
                           "may be lost. Bind /dev/log into the chroot.",
                           quoted(proc_link(pid, "exe")), quoted(root)));
    }
}
