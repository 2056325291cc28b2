/* A forking server with a deliberate overflow. Each packet on standard input is one request, and
 * is copied into a buffer that may be too small. The reply is "y" if the child survived, else "n".
 */
#include "victim.h"

#include <sys/prctl.h>

#define BUFFER_SIZE 24

__attribute__((noinline)) static void copy(volatile char *to, const char *from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        to[i] = from[i];
}

__attribute__((noinline)) static void handle(const char *request, size_t size)
{
    /* A bare array would be aligned to 16 bytes, which can leave a gap before the canary. */
    volatile struct {
        char bytes[BUFFER_SIZE];
    } buffer;
    copy(buffer.bytes, request, size);
}

int main(void)
{
    /* A request can reach the canary and no further. */
    char request[BUFFER_SIZE + sizeof(uintptr_t)];
    ssize_t size;
    while ((size = read(STDIN_FILENO, request, sizeof request)) > 0) {
        pid_t child = fork();
        if (child == 0) {
            prctl(PR_SET_DUMPABLE, 0);
            handle(request, (size_t)size);
            _exit(0);
        }
        say(STDIN_FILENO, status_of(child) == 0 ? "y" : "n");
    }
    return 0;
}
