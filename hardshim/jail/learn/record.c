#include "hardshim/jail/learn/learn.h"

#include <errno.h>
#include <jansson.h>
#include <pthread.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/un.h>
#include <unistd.h>

#define MAX_MEMORY (64 << 20)
#define ENTRY_OVERHEAD 96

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

/* The supervisor may still be at its last call when the main thread takes these. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static json_t *attempts[ATTEMPT_KINDS]; /* the names are the keys */
static size_t memory;

void learn_record(enum attempt kind, const char *name)
{
    pthread_mutex_lock(&lock);
    if (!attempts[kind])
        attempts[kind] = json_object();
    if (memory < MAX_MEMORY && !json_object_get(attempts[kind], name)) {
        json_object_set_new_nocheck(attempts[kind], name, json_null());
        memory += ENTRY_OVERHEAD + strlen(name);
    }
    pthread_mutex_unlock(&lock);
}

void learn_record_address(const struct endpoint *to, bool udp)
{
    char text[sizeof "udp:" + sizeof(struct address_text)];
    snprintf(text, sizeof text, "%s%s", udp ? "udp:" : "", endpoint_text(to).text);
    learn_record(NEED_ADDRESS, text);
}

bool learn_take_attempts(struct strings names[ATTEMPT_KINDS])
{
    pthread_mutex_lock(&lock);
    for (enum attempt kind = 0; kind < ATTEMPT_KINDS; kind++)
        for (void *at = json_object_iter(attempts[kind]); at;
             at = json_object_iter_next(attempts[kind], at)) {
            const char *name = json_object_iter_key(at);
            strings_add(&names[kind], *name == '/' ? path_from("/", name) : name);
        }
    bool is_complete = memory < MAX_MEMORY;
    pthread_mutex_unlock(&lock);
    return is_complete;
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

static void note_path_call(const struct request *request, const struct path_call *kind)
{
    const __u64 *arguments = request->call.data.args;
    char path[PATH_MAX];
    uint64_t flags = kind->flags < 0 ? 0 : arguments[kind->flags];
    int directory = kind->directory < 0 ? AT_FDCWD : (int)arguments[kind->directory];
    /* Python tries to write these beside every module, and does well without. */
    if (request_read_path(request, directory, arguments[kind->path], path) &&
        !strstr(path, "__pycache__"))
        note_use(request, kind->use, (int)flags, path);
}

/* A resolver on loopback is not denied, but is not there either. */
static void note_connect(struct request *request)
{
    char path[PATH_MAX];
    struct sockaddr_storage *given = &request->address.room;
    const struct endpoint *to = &request->endpoint;
    if (request_take_address(request) && to->port == 53 && address_is_loopback(&to->address))
        learn_record_address(to, true);
    ((char *)given)[sizeof *given - 1] = '\0';
    if (given->ss_family == AF_UNIX &&
        request_path(request, AT_FDCWD, ((const struct sockaddr_un *)given)->sun_path, path))
        learn_record(NEED_SOCKET, path);
}

void learn_from_call(struct request *request)
{
    if (request->call.data.nr == SYS_connect)
        note_connect(request);
    for (size_t i = 0; i < sizeof path_calls / sizeof *path_calls; i++)
        if (path_calls[i].number == request->call.data.nr)
            note_path_call(request, &path_calls[i]);
}
