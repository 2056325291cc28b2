/* churn CALLS [leak]: makes that many guarded calls in the working directory, and prints its mapped
 * pages, resident anonymous pages and descriptors after a warm-up and again at the end.
 *
 * Each round takes the guards' slow paths too. The directory must hold "foreign", a link that the
 * guard refuses. With "leak", the program itself loses a page in each round.
 */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALLS_PER_ROUND 2000
#define WARM_UP_ROUNDS 10

static void report(void)
{
    char text[128] = {0}, *at = text;
    int fd = open("/proc/self/statm", O_RDONLY), descriptors = 0;
    if (read(fd, text, sizeof text - 1) < 0 || close(fd) != 0)
        exit(2);
    long mapped = strtol(at, &at, 10), resident = strtol(at, &at, 10);
    for (fd = 0; fd < 1024; fd++)
        descriptors += fcntl(fd, F_GETFD) >= 0;
    dprintf(STDOUT_FILENO, "%ld %ld %d\n", mapped, resident - strtol(at, &at, 10), descriptors);
}

static void slow_paths(void)
{
    struct stat status;
    stat("link", &status);
    if (symlink("file", "link") != 0)
        exit(2);
    fclose(fopen("link", "w"));
    chmod("link", 0644);
    close(open("foreign", O_WRONLY));
    closedir(opendir("."));
    unlink("./link");
    unlink("./file");
    if (fork() == 0)
        _exit(0);
    wait(NULL);
}

static void one_round(long round)
{
    char name[32];
    struct stat status;
    slow_paths();
    for (long i = 0; i < CALLS_PER_ROUND; i++) {
        snprintf(name, sizeof name, "missing/%ld", round * CALLS_PER_ROUND + i);
        if (i % 2)
            stat(name, &status);
        else
            open(name, O_WRONLY | O_CREAT, 0644);
    }
}

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) / CALLS_PER_ROUND : 0;
    for (long round = 0; round < WARM_UP_ROUNDS + rounds; round++) {
        if (round == 0 || round == WARM_UP_ROUNDS)
            report();
        one_round(round);
        if (argc > 2 && mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
            return 2;
    }
    report();
    return 0;
}
