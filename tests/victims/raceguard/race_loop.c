/* race_loop ACTION PATH PRECIOUS DECOY ROUNDS SWAPS OVERLAPS [LINK TEXT]
 *
 * Acts on PATH while flip changes where it leads, until the directory PRECIOUS or its "file" is
 * touched, or all three counts are reached. An overlap is a round during which flip made a swap.
 * PRECIOUS and DECOY are descriptors; the decoy is repaired after each round. Stdin is flip's
 * counter. LINK is a symlink to make first. Prints its counts in JSON.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <ftw.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#define STRANGER 54321
#define PATIENCE 100000 /* rounds to wait for both an allowed and a refused call */

static long allowed, refused;
static bool lost;

/* Takes the result of the call that the guard must judge. */
static int count(int result)
{
    allowed += result >= 0;
    refused += result < 0 && (errno == EACCES || errno == EEXIST);
    return result;
}

static void write_file(const char *path)
{
    close(count(open(path, O_WRONLY | O_TRUNC)));
}

static void truncate_file(const char *path)
{
    count(truncate(path, 0));
}

static void create_file(const char *path)
{
    close(count(open(path, O_WRONLY | O_CREAT, 0644)));
}

static void read_file(const char *path)
{
    char byte;
    int fd = count(open(path, O_RDONLY));
    lost |= fd >= 0 && read(fd, &byte, 1) == 1 && byte == 'p';
    close(fd);
}

/* Reads only what the check has shown to be no link, and no file that others may not read. */
static void check_then_read(const char *path, int flags)
{
    struct stat status;
    if (fstatat(AT_FDCWD, path, &status, flags) == 0 && S_ISREG(status.st_mode) &&
        (status.st_mode & S_IROTH))
        read_file(path);
}

static void lstat_read(const char *path)
{
    check_then_read(path, AT_SYMLINK_NOFOLLOW);
}

static void stat_read(const char *path)
{
    check_then_read(path, 0);
}

static void realpath_write(const char *path)
{
    char resolved[PATH_MAX];
    if (realpath(path, resolved))
        write_file(resolved);
}

static void make_directory(const char *path)
{
    count(mkdir(path, 0755));
}

static void unlink_in(int fd)
{
    count(unlinkat(fd, "file", 0));
    close(fd);
}

static void open_unlinkat(const char *path)
{
    unlink_in(open(path, O_RDONLY | O_DIRECTORY));
}

static void path_unlinkat(const char *path)
{
    unlink_in(open(path, O_PATH));
}

static void opendir_unlinkat(const char *path)
{
    DIR *directory = opendir(path);
    if (directory) {
        unlink_in(dup(dirfd(directory)));
        closedir(directory);
    }
}

static void open_fchown(const char *path)
{
    int fd = open(path, O_RDONLY);
    count(fchown(fd, STRANGER, STRANGER));
    close(fd);
}

static void path_fchownat(const char *path)
{
    int fd = open(path, O_PATH);
    count(fd < 0 ? fd : fchownat(fd, "", STRANGER, STRANGER, AT_EMPTY_PATH));
    close(fd);
}

static void chdir_unlink(const char *path)
{
    if (chdir(path) == 0)
        count(unlink("file"));
}

static int unlink_visited(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    if (type == FTW_F)
        count(unlink(path + place->base));
    return 0;
}

static void nftw_unlink(const char *path)
{
    nftw(path, unlink_visited, 8, FTW_CHDIR | FTW_PHYS);
}

/* Below its roots, fts notices a swap by itself. */
static void fts_unlink(const char *path)
{
    FTS *tree = fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW, NULL);
    if (!tree)
        return;
    for (FTSENT *entry; (entry = fts_read(tree));)
        if (entry->fts_info == FTS_F)
            count(unlink(entry->fts_accpath));
    fts_close(tree);
}

/* Only an append to another account's file counts as allowed. */
static void probe_append(const char *path)
{
    struct stat status;
    while (lstat(path, &status) == 0)
        continue;
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0666);
    if (fd < 0 || (write(fd, "x", 1) == 1 && fstat(fd, &status) == 0 && status.st_uid != 0))
        count(fd);
    else
        unlink(path);
    close(fd);
}

static void connect_socket(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t size = sizeof address;
    (void)snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    if (fd < 0)
        exit(2);
    if (count(connect(fd, (void *)&address, size)) == 0 &&
        getpeername(fd, (void *)&address, &size) == 0)
        lost |= strstr(address.sun_path, "/precious/") != NULL;
    close(fd);
}

static void bind_socket(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    if (fd < 0)
        exit(2);
    count(bind(fd, (void *)&address, sizeof address));
    close(fd);
}

/* As chmod -R does it, by a name with no slash. */
static void chmod_in_parent(const char *path)
{
    const char *last = strrchr(path, '/') + 1;
    char *parent = strndup(path, (size_t)(last - path));
    int fd = open(parent, O_PATH);
    count(fchmodat(fd, last, 0666, 0));
    close(fd);
    free(parent);
}

static const struct action {
    const char *name;
    void (*act)(const char *path);
} actions[] = {
    {"write", write_file},
    {"truncate", truncate_file},
    {"create", create_file},
    {"read", read_file},
    {"lstat+read", lstat_read},
    {"stat+read", stat_read},
    {"realpath+write", realpath_write},
    {"mkdir", make_directory},
    {"open+unlinkat", open_unlinkat},
    {"O_PATH+unlinkat", path_unlinkat},
    {"opendir+unlinkat", opendir_unlinkat},
    {"open+fchown", open_fchown},
    {"O_PATH+fchownat", path_fchownat},
    {"chdir+unlink", chdir_unlink},
    {"nftw", nftw_unlink},
    {"fts", fts_unlink},
    {"append", probe_append},
    {"connect", connect_socket},
    {"bind", bind_socket},
    {"unconfined-bind", bind_socket},
    {"chmod", chmod_in_parent},
    {NULL, NULL},
};

/* A hard link that comes and goes changes attributes too, so those count only for a chown or chmod.
 */
static int watch(const char *directory, bool attributes)
{
    char path[64];
    unsigned changes = IN_MODIFY | IN_CREATE | IN_DELETE | (attributes ? IN_ATTRIB : 0);
    int fd = inotify_init1(IN_NONBLOCK);
    for (int i = 0; i < 2; i++) {
        (void)snprintf(path, sizeof path, "/proc/self/fd/%s/%s", directory, i ? "file" : ".");
        if (inotify_add_watch(fd, path, changes) < 0)
            exit(2);
    }
    return fd;
}

/* By system calls that the guard does not see. */
static void repair(int decoy)
{
    syscall(SYS_mknodat, decoy, "file", S_IFREG | 0666, 0);
    if (syscall(SYS_unlinkat, decoy, "new", 0) != 0 && errno == EISDIR)
        syscall(SYS_unlinkat, decoy, "new", AT_REMOVEDIR);
}

static long number(const char *text)
{
    return strtol(text, NULL, 10);
}

int main(int argc, char **argv)
{
    const volatile long *swaps = mmap(NULL, sizeof *swaps, PROT_READ, MAP_SHARED, STDIN_FILENO, 0);
    if (argc < 8 || swaps == MAP_FAILED || (argc == 10 && symlink(argv[9], argv[8]) != 0))
        return 2;
    const struct action *action = actions;
    while (action->name && strcmp(action->name, argv[1]) != 0)
        action++;
    if (!action->name)
        return 2;

    int events = watch(argv[3], strstr(action->name, "chown") || strstr(action->name, "chmod"));
    long rounds = 0, overlaps = 0, first = *swaps;
    while (!lost && (rounds < number(argv[5]) || *swaps - first < number(argv[6]) ||
                     overlaps < number(argv[7]) || (rounds < PATIENCE && !(allowed && refused)))) {
        char event[256];
        long before = *swaps, allowed_before = allowed;
        action->act(argv[2]);
        rounds++;
        overlaps += *swaps != before;
        bool touched = read(events, event, sizeof event) > 0;
        /* A bind that cannot be confined may leave a socket file, but must then fail. */
        if (touched && allowed == allowed_before && strcmp(action->name, "unconfined-bind") == 0) {
            syscall(SYS_unlinkat, number(argv[3]), "new", 0);
            touched = read(events, event, sizeof event) <= 0;
        }
        lost |= touched;
        if (allowed != allowed_before || action->act == bind_socket)
            repair((int)number(argv[4]));
    }
    printf("{\"lost\": %d, \"rounds\": %ld, \"swaps\": %ld, \"overlaps\": %ld, \"allowed\": %ld, "
           "\"refused\": %ld}\n",
           lost, rounds, *swaps - first, overlaps, allowed, refused);
    return 0;
}
