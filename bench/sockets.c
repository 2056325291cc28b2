/* sockets server|client PORT COUNT: makes COUNT loopback connections, one after another. The server
 * closes each, and the client waits for that. The client prints the nanoseconds for each.
 */
#include <err.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : err(1, "%s", #condition))

static void serve(const struct sockaddr_in *address, long count)
{
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    MUST(bind(listener, address, sizeof *address) == 0 && listen(listener, SOMAXCONN) == 0);
    MUST(puts("ready") >= 0 && fflush(stdout) == 0);
    while (count--) {
        struct sockaddr_in peer;
        MUST(close(accept(listener, &peer, &(socklen_t){sizeof peer})) == 0);
    }
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void visit(const struct sockaddr_in *address, long count)
{
    double start = now();
    for (long i = 0; i < count; i++) {
        int fd = socket(AF_INET, SOCK_STREAM, 0);
        MUST(connect(fd, address, sizeof *address) == 0 && read(fd, &(char){0}, 1) == 0);
        close(fd);
    }
    printf("%f\n", (now() - start) / (double)count);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: sockets server|client PORT COUNT");
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((in_port_t)strtol(argv[2], NULL, 10)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    (strcmp(argv[1], "server") == 0 ? serve : visit)(&address, strtol(argv[3], NULL, 10));
}
