/* Makes one call, and notes all that a program could see of it. */
#include "differential.h"

#include <dirent.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#define UNTOUCHED_ERRNO 4242

struct buffers {
    struct stat file;
    struct statx extended;
    struct sockaddr_un address;
    char template[PATH_SIZE];
    FILE *stream;
    int socket;
};

/* PATH_MAX letters and more, with no end before an inaccessible page. */
static const char *end_of_letters(void)
{
    static char *end;
    size_t page = (size_t)getpagesize();
    if (!end) {
        char *start = mmap(NULL, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        require(mprotect(start, 2 * page, PROT_READ | PROT_WRITE) == 0, "mprotect");
        end = (char *)memset(start, 'z', 2 * page) + 2 * page;
    }
    return end;
}

static long path_of(const struct operand *operand)
{
    const char *end = end_of_letters();
    const char *pointers[] = {[GOOD] = operand->path,
                              [NULL_POINTER] = NULL,
                              [UNMAPPED] = end,
                              [UNTERMINATED] = end - 5,
                              [TOO_LONG] = end - PATH_MAX - 5};
    return (long)pointers[operand->pointer];
}

static long argument(char letter, const struct step *step, struct buffers *buffers)
{
    static const long times[] = {1000, 2000, 3000, 4000}, zeros[2];
    long bad = step->bad_buffer ? (long)end_of_letters() : 0;
    /* clang-format off */
    switch (letter) {
    case 'd': return step->first.dirfd;
    case 'D': return step->second.dirfd;
    case 'p': return path_of(&step->first);
    case 'P': return path_of(&step->second);
    case 't': return (long)step->first.path; /* libc reads it, or gives NULL a meaning */
    case 'x': return (long)strcpy(buffers->template, step->first.path);
    case 'a':
    case 'o': return step->flags;
    case 'O': return step->mode & 1 ? O_APPEND | O_CLOEXEC : O_WRONLY;
    case 'e': return step->mode & (RENAME_NOREPLACE | RENAME_EXCHANGE);
    case 'm': return step->mode;
    case 'r': return step->mode & S_IRWXO;
    case 'u': return step->owner;
    case 'b': return bad ? bad : (long)&buffers->file;
    case 'B': return bad ? bad : (long)&buffers->extended;
    case 'w': return bad ? 0 : (long)times;
    case 'W': return bad ? bad : (long)times;
    case 'k': return (long)"user.mark";
    case 'z': return (long)zeros;
    case 's': return (long)step->stream_mode;
    case 'S': return (long)(buffers->stream = fdopen(dup(STDIN_FILENO), "r"));
    case 'n': return buffers->socket = socket(AF_UNIX, SOCK_DGRAM, 0);
    case 'N': return bad ? bad : (long)&buffers->address;
    case 'l': return sizeof buffers->address;
    default:  return letter - '0';
    }
    /* clang-format on */
}

static void examine(int fd, struct outcome *outcome)
{
    struct stat file;
    require(fstat(fd, &file) == 0, "fstat of a new descriptor");
    outcome->result = fd;
    outcome->status_flags = fcntl(fd, F_GETFL);
    outcome->descriptor_flags = fcntl(fd, F_GETFD);
    outcome->file = file_digest(&file);
    if (S_ISREG(file.st_mode))
        outcome->file += (uint64_t)write(fd, "new", 3);
}

/* Both runs go on with the name that the guarded one picked. */
static void agree_on_name(struct step *step, const char *name, bool guarded)
{
    if (guarded)
        strcpy(step->picked, name);
    else if (step->call->family != TEMP_NAME)
        RAW(renameat2, AT_FDCWD, name, AT_FDCWD, step->picked, 0);
}

static void take_result(struct step *step, long result, struct buffers *buffers, bool guarded,
                        struct outcome *outcome)
{
    void *pointer = (void *)result; /* NOLINT(performance-no-int-to-ptr) */
    enum family family = step->call->family;
    outcome->result = -1;
    if (family == STREAM || family == DIRECTORY_STREAM) {
        if (pointer)
            examine(family == STREAM ? fileno(pointer) : dirfd(pointer), outcome);
        if (family == STREAM && (pointer || buffers->stream))
            (void)fclose(pointer ? pointer : buffers->stream);
        else if (pointer)
            closedir(pointer);
    } else if (family == RESOLVE) {
        outcome->result = pointer ? (long)strlen(strcpy(step->picked, pointer)) : -1;
        free(pointer);
    } else if (family == TEMP_NAME || family == TEMP_DIRECTORY) {
        if (pointer && *(char *)pointer) {
            outcome->result = 0;
            agree_on_name(step, pointer, guarded);
        }
        if (pointer != buffers->template)
            free(pointer);
    } else if ((family == OPEN || family == TEMP_FILE) && (int)result >= 0) {
        examine((int)result, outcome);
        if (family == TEMP_FILE)
            agree_on_name(step, buffers->template, guarded);
    } else {
        outcome->result = (int)result;
        outcome->file = file_digest(&buffers->file) + buffers->extended.stx_mode;
    }
}

struct outcome perform(struct step *step, bool guarded)
{
    const struct call *call = step->call;
    struct buffers buffers = {.address.sun_family = AF_UNIX, .socket = -1};
    if (strchr(call->signature, 'N')) {
        step->first.path[sizeof buffers.address.sun_path - 1] = '\0';
        strcpy(buffers.address.sun_path, step->first.path);
    }
    long list[5] = {0};
    for (size_t i = 0; call->signature[i]; i++)
        list[i] = argument(call->signature[i], step, &buffers);

    errno = UNTOUCHED_ERRNO;
    long result =
        (guarded ? call->guarded : call->plain)(list[0], list[1], list[2], list[3], list[4]);
    struct outcome outcome = {.error = errno};
    take_result(step, result, &buffers, guarded, &outcome);
    if (buffers.socket >= 0)
        close(buffers.socket);
    return outcome;
}
