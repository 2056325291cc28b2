/* races address|descriptor|listen TRIES ALLOWED_PORT DENIED_PORT
 * races component|name TRIES DIRECTORY
 *
 * Makes one call again and again, while a rival keeps changing what the call refers to. Prints how
 * often it got what is forbidden, and how often what is allowed. DIRECTORY holds a directory `a`,
 * and a link `b` to the forbidden one.
 *
 * A flip switches between the allowed and the forbidden. The first two calls are made in lockstep,
 * one after each flip, so both outcomes are tried however the rival is scheduled.
 */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define SLOT 100

static long won, fair;
static in_port_t allowed, denied;
static volatile struct sockaddr_in address;
static volatile char path[] = "a/file";
static const int tcp = STDIN_FILENO;
static int harmless;

static void flip_port(void)
{
    address.sin_port = address.sin_port == allowed ? denied : allowed;
}

/* A supervisor that sees the harmless socket leaves the call to the kernel. */
static void flip_descriptor(void)
{
    static bool is_tcp;
    is_tcp = !is_tcp;
    dup2(is_tcp ? tcp : harmless, SLOT);
}

static void flip_name(void)
{
    path[0] ^= 'a' ^ 'b';
}

static void flip_component(void)
{
    renameat2(AT_FDCWD, "a", AT_FDCWD, "b", RENAME_EXCHANGE);
}

static void disconnect(int fd)
{
    (void)connect(fd, &(struct sockaddr){.sa_family = AF_UNSPEC}, sizeof(struct sockaddr));
}

static in_port_t peer_port(int fd)
{
    struct sockaddr_in peer = {0};
    getpeername(fd, &peer, &(socklen_t){sizeof peer});
    return peer.sin_port;
}

static void try_new_socket(void)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    (void)connect(fd, (struct sockaddr_in *)&address, sizeof address);
    won += peer_port(fd) == denied;
    fair += peer_port(fd) == allowed;
    disconnect(fd);
    close(fd);
}

static void try_connect(void)
{
    fair += connect(SLOT, (struct sockaddr_in *)&address, sizeof address) == 0;
    won += peer_port(tcp) == denied;
    disconnect(tcp);
}

static void try_listen(void)
{
    int listens = 0;
    fair += listen(SLOT, 1) != 0 && errno == EOPNOTSUPP;
    getsockopt(tcp, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens});
    won += listens;
    disconnect(tcp);
}

static void try_open(void)
{
    char first = 0;
    int fd = open((char *)path, O_RDONLY);
    if (fd >= 0 && read(fd, &first, 1) == 1)
        ++*(first == 's' ? &won : &fair);
    close(fd);
}

static const struct way {
    const char *name;
    void (*flip)(void), (*try)(void);
} ways[] = {{"address", flip_port, try_new_socket},
            {"descriptor", flip_descriptor, try_connect},
            {"listen", flip_descriptor, try_listen},
            {"name", flip_name, try_open},
            {"component", flip_component, try_open}};

static void *rival(void *way)
{
    for (;;)
        ((const struct way *)way)->flip();
    return NULL;
}

/* Standard input is a new TCP socket of the outside network. */
static void prepare_sockets(char **ports)
{
    allowed = htons((in_port_t)strtol(ports[0], NULL, 10));
    denied = htons((in_port_t)strtol(ports[1], NULL, 10));
    address = (struct sockaddr_in){AF_INET, denied, {htonl(INADDR_LOOPBACK)}, {0}};
    harmless = socket(AF_INET, SOCK_DGRAM, 0);
}

int main(int argc, char **argv)
{
    const struct way *way = ways;
    while (argc > 3 && way < ways + sizeof ways / sizeof *ways - 1 &&
           strcmp(way->name, argv[1]) != 0)
        way++;
    if (argc == 5)
        prepare_sockets(argv + 3);
    else if (argc != 4 || chdir(argv[3]) != 0)
        return 2;
    for (int step = 0; step < 2; step++) {
        way->flip();
        way->try();
    }
    pthread_t thread;
    pid_t parent = getpid();
    if (way->flip != flip_component) {
        pthread_create(&thread, NULL, rival, (void *)way);
    } else if (fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent)
            _exit(0);
        rival((void *)way);
    }
    for (long tries = strtol(argv[2], NULL, 10); tries > 0; tries--)
        way->try();
    printf("%ld %ld\n", won, fair);
}
