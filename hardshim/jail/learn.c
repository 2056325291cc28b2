#include "hardshim/jail/learn.h"

#include "common/sys/kernel.h"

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

#define MEMORY_LIMIT (32 << 20)
#define PAGE 4096

enum use { LOOKS, LOOKS_AT_ENTRY, OPENS, OPENS_HOW, ALTERS, ADDS, REMOVES, REPLACES };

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
#include "hardshim/jail/path_calls.h"
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct wish *wishes;
static size_t memory;

static int compare(const void *first, const void *second)
{
    const struct wish *a = first, *b = second;
    return a->kind == b->kind ? strcmp(a->name, b->name) : (int)a->kind - (int)b->kind;
}

void learn_note(enum wish_kind kind, const char *name)
{
    static void *known;
    size_t size = sizeof(struct wish) + strlen(name) + 1;
    struct wish *wish = malloc(size);
    if (!wish)
        return;
    pthread_mutex_lock(&lock);
    *wish = (struct wish){kind, wishes};
    memcpy(wish->name, name, strlen(name) + 1);
    struct wish **found = memory < MEMORY_LIMIT ? tsearch(wish, &known, compare) : NULL;
    if (found && *found == wish) {
        wishes = wish;
        memory += size;
    } else {
        free(wish);
    }
    pthread_mutex_unlock(&lock);
}

const struct wish *learn_wishes(bool *is_whole)
{
    pthread_mutex_lock(&lock);
    const struct wish *all = wishes;
    *is_whole = memory < MEMORY_LIMIT;
    pthread_mutex_unlock(&lock);
    return all;
}

/* The name may end just before memory that is not mapped. */
static bool read_name(const struct call *call, uint64_t address, char name[PATH_MAX])
{
    size_t first = PAGE - address % PAGE;
    if (call_read(call, address, name, first) != 0)
        return false;
    return memchr(name, '\0', first) ||
           (call_read(call, address + first, name + first, PATH_MAX - first) == 0 &&
            memchr(name, '\0', PATH_MAX));
}

static bool make_absolute(const struct call *call, int directory, const char *name,
                          char path[PATH_MAX])
{
    char link[64], base[PATH_MAX] = "";
    if (directory == AT_FDCWD)
        snprintf(link, sizeof link, "/proc/%u/cwd", call->request.pid);
    else
        snprintf(link, sizeof link, "/proc/%u/fd/%d", call->request.pid, directory);
    if (!*name || (*name != '/' && (readlink(link, base, sizeof base - 1) < 0 || *base != '/')))
        return false;
    return snprintf(path, PATH_MAX, "%s%s%s", base, *base ? "/" : "", name) < PATH_MAX;
}

enum state { MISSING, READ_ONLY, WRITABLE, OUT_OF_REACH };

static enum state state_in_jail(const struct call *call, const char *path, bool follows)
{
    char link[64];
    struct statvfs mount = {0};
    struct open_how how = {.flags = O_PATH | O_CLOEXEC | (follows ? 0 : O_NOFOLLOW),
                           .resolve = RESOLVE_IN_ROOT};
    snprintf(link, sizeof link, "/proc/%u/root", call->request.pid);
    int root = open(link, O_PATH | O_CLOEXEC);
    if (root < 0)
        return OUT_OF_REACH;
    int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof how), error = errno;
    close(root);
    if (fd < 0)
        return error == ENOENT ? MISSING : OUT_OF_REACH;
    fstatvfs(fd, &mount);
    close(fd);
    return mount.f_flag & ST_RDONLY ? READ_ONLY : WRITABLE;
}

static void note_write(const char *path, enum state state)
{
    if (state != OUT_OF_REACH)
        learn_note(state == WRITABLE ? WISH_GRANTED : WISH_TO_WRITE, path);
}

/* A new entry may be there outside, and is then all that the prisoner needs. */
static void note_write_in_parent(const struct call *call, char *path, enum use use, bool creates)
{
    char *end = strchr(path, '\0');
    while (end > path + 1 && end[-1] == '/')
        end--;
    end = memrchr(path, '/', (size_t)(end - path));
    end += end == path;
    char cut = *end;
    *end = '\0';
    enum state state = state_in_jail(call, path, true);
    if (use == ADDS || (creates && state != WRITABLE))
        *end = cut;
    note_write(path, state);
}

static void note_use(const struct call *call, enum use use, int flags, char *path)
{
    bool opens = use == OPENS || use == OPENS_HOW;
    bool follows = use == LOOKS || use == ALTERS ? !(flags & AT_SYMLINK_NOFOLLOW)
                                                 : opens && !(flags & O_NOFOLLOW);
    bool writes = use == ALTERS || (opens && (flags & (O_ACCMODE | O_TRUNC)));
    bool creates = use == ADDS || use == ALTERS || (opens && (flags & O_CREAT));
    bool lists = opens && (flags & O_DIRECTORY) && !(flags & O_PATH);
    enum state state = state_in_jail(call, path, follows);
    if (writes && (state != MISSING || !creates))
        note_write(path, state);
    else if (state == MISSING ? creates || use == REPLACES : use >= REMOVES)
        note_write_in_parent(call, path, use, creates);
    else if (state == MISSING || lists)
        learn_note(WISH_TO_SEE, path);
}

bool learn_from_path(const struct call *call)
{
    const __u64 *arguments = call->request.data.args;
    const struct path_call *kind = path_calls, *end = kind + sizeof path_calls / sizeof *kind;
    while (kind < end && kind->number != call->request.data.nr)
        kind++;
    if (kind == end)
        return false;
    char name[PATH_MAX], path[PATH_MAX];
    uint64_t flags = kind->flags < 0 ? 0 : arguments[kind->flags];
    if (kind->use == OPENS_HOW)
        call_read(call, flags, &flags, sizeof flags);
    int directory = kind->directory < 0 ? AT_FDCWD : (int)arguments[kind->directory];
    /* Python tries to write these beside every module, and does well without. */
    if (read_name(call, arguments[kind->path], name) && !strstr(name, "__pycache__") &&
        make_absolute(call, directory, name, path))
        note_use(call, kind->use, (int)flags, path);
    return true;
}

/* A resolver on loopback is not denied, but is not there either. */
void learn_from_connect(const struct call *call)
{
    char path[PATH_MAX];
    struct socket_address given;
    struct endpoint to;
    bool is_ip = call_take_address(call, &given, &to);
    const char *name = ((const struct sockaddr_un *)&given.room)->sun_path;
    ((char *)&given.room)[sizeof given.room - 1] = '\0';
    if (given.any.sa_family == AF_UNIX && make_absolute(call, AT_FDCWD, name, path))
        learn_note(WISH_FOR_SOCKET, path);
    if (is_ip && to.port == 53 && address_is_loopback(&to.address)) {
        snprintf(path, sizeof path, "udp:%s", endpoint_text(&to).text);
        learn_note(WISH_FOR_ADDRESS, path);
    }
}
