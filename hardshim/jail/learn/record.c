#include "hardshim/jail/learn/record.h"

#include "common/sys/kernel.h"
#include "hardshim/util/cli.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/un.h>
#include <unistd.h>

#define MAX_MEMORY (32 << 20)

enum use { READS, READS_NOFOLLOW, OPENS, ALTERS, ADDS, REMOVES, REPLACES };

static const struct path_call {
    int number;
    enum use use;
    int directory, path, flags;
} path_calls[] = {
#define CALL(name, ...) {SYS_##name, __VA_ARGS__},
#ifdef SYS_open
#define OLD_CALL CALL
#else
#define OLD_CALL(...)
#endif
#include "hardshim/jail/learn/path_calls.h"
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct attempt *attempts;
static void *known; /* the same, as a search tree */
static size_t memory;

static int compare(const void *first, const void *second)
{
    const struct attempt *a = first, *b = second;
    return a->kind == b->kind ? strcmp(a->name, b->name) : (int)a->kind - (int)b->kind;
}

void learn_record(enum attempt_kind kind, const char *name)
{
    size_t size = sizeof(struct attempt) + strlen(name) + 1;
    struct attempt *attempt = malloc(size);
    if (!attempt)
        return;
    pthread_mutex_lock(&lock);
    *attempt = (struct attempt){kind, attempts};
    memcpy(attempt->name, name, strlen(name) + 1);
    struct attempt **found = memory < MAX_MEMORY ? tsearch(attempt, &known, compare) : NULL;
    if (found && *found == attempt) {
        attempts = attempt;
        memory += size;
    } else {
        free(attempt);
    }
    pthread_mutex_unlock(&lock);
}

bool learn_has(enum attempt_kind kind, const char *name)
{
    struct attempt *key = allocated(malloc(sizeof *key + strlen(name) + 1));
    key->kind = kind;
    memcpy(key->name, name, strlen(name) + 1);
    pthread_mutex_lock(&lock);
    bool found = tfind(key, &known, compare);
    pthread_mutex_unlock(&lock);
    free(key);
    return found;
}

const struct attempt *learn_attempts(bool *is_complete)
{
    pthread_mutex_lock(&lock);
    const struct attempt *all = attempts;
    *is_complete = memory < MAX_MEMORY;
    pthread_mutex_unlock(&lock);
    return all;
}

enum state { MISSING, READ_ONLY, WRITABLE, OUT_OF_REACH };

static enum state state_in_jail(const struct request *request, const char *path, bool follows)
{
    struct statvfs mount = {0};
    int fd = request_open(request, path, follows);
    if (fd < 0)
        return fd == -ENOENT ? MISSING : OUT_OF_REACH;
    fstatvfs(fd, &mount);
    close(fd);
    return mount.f_flag & ST_RDONLY ? READ_ONLY : WRITABLE;
}

static void note_write(const char *path, enum state state)
{
    if (state != OUT_OF_REACH)
        learn_record(state == WRITABLE ? WROTE : NEED_WRITE, path);
}

/* Notes a change to the directory of `path`. A file that the program could not create is noted by
 * its own name, since it may exist outside, and sharing it is then enough. */
static void note_write_in_parent(const struct request *request, char *path, enum use use,
                                 bool creates)
{
    char *end = strchr(path, '\0');
    while (end > path + 1 && end[-1] == '/')
        end--;
    end = memrchr(path, '/', (size_t)(end - path));
    end += end == path;
    char cut = *end;
    *end = '\0';
    enum state state = state_in_jail(request, path, true);
    if (use == ADDS || (creates && state != WRITABLE))
        *end = cut;
    note_write(path, state);
    *end = cut;
    /* A program that writes default settings for want of the user's still needs those. */
    if (state == WRITABLE && (creates || use == REPLACES) && strcasestr(path, "cache"))
        learn_record(CREATED, path);
}

static void note_use(const struct request *request, enum use use, int flags, char *path)
{
    bool opens = use == OPENS;
    bool follows = use == READS || use == ALTERS ? !(flags & AT_SYMLINK_NOFOLLOW)
                                                 : opens && !(flags & O_NOFOLLOW);
    bool writes = use == ALTERS || (opens && (flags & (O_ACCMODE | O_TRUNC)));
    bool creates = use == ADDS || use == ALTERS || (opens && (flags & O_CREAT));
    bool lists = opens && (flags & O_DIRECTORY) && !(flags & O_PATH);
    enum state state = state_in_jail(request, path, follows);
    if (writes && (state != MISSING || !creates))
        note_write(path, state);
    else if (state == MISSING ? creates || use == REPLACES : use >= REMOVES)
        note_write_in_parent(request, path, use, creates);
    else if (state == MISSING || lists)
        learn_record(NEED_READ, path);
}

bool learn_from_path(const struct request *request)
{
    const __u64 *arguments = request->notification.data.args;
    const struct path_call *kind = path_calls, *end = kind + sizeof path_calls / sizeof *kind;
    while (kind < end && kind->number != request->notification.data.nr)
        kind++;
    if (kind == end)
        return false;
    char path[PATH_MAX];
    uint64_t flags = kind->flags < 0 ? 0 : arguments[kind->flags];
    int directory = kind->directory < 0 ? AT_FDCWD : (int)arguments[kind->directory];
    /* Python tries to write these beside every module, and does well without. */
    if (request_read_path(request, directory, arguments[kind->path], path) &&
        !strstr(path, "__pycache__"))
        note_use(request, kind->use, (int)flags, path);
    return true;
}

/* A resolver on loopback is not denied, but is not there either. */
void learn_from_connect(const struct request *request)
{
    char path[PATH_MAX];
    struct socket_address given;
    struct endpoint to;
    bool is_ip = request_take_address(request, &given, &to);
    const char *name = ((const struct sockaddr_un *)&given.room)->sun_path;
    ((char *)&given.room)[sizeof given.room - 1] = '\0';
    if (given.any.sa_family == AF_UNIX && request_absolute_path(request, AT_FDCWD, name, path))
        learn_record(NEED_SOCKET, path);
    if (is_ip && to.port == 53 && address_is_loopback(&to.address)) {
        snprintf(path, sizeof path, "udp:%s", endpoint_text(&to).text);
        learn_record(NEED_ADDRESS, path);
    }
}
