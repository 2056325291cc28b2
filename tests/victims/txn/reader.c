/* reader DIR: opens DIR and reads its files 0 to 3, again and again until its input ends. Prints
 * how many looks it took, in how many the files differed, and how often the version had moved on.
 */
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define FILES 4

static bool read_file(int directory, int number, char text[16])
{
    int fd = openat(directory, (char[]){(char)('0' + number), '\0'}, O_RDONLY);
    bool found = read(fd, text, 15) >= 0;
    close(fd);
    return found;
}

/* A tree is deleted one commit after it was replaced, and a reader that slow loses it. */
static bool is_being_deleted(int directory)
{
    char link[32], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", directory);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/trash-");
}

int main(int argc, char **argv)
{
    long looks = 0, mixed = 0, versions = 0;
    char last[16] = "";
    if (argc != 2 || puts("ready") < 0 || fflush(stdout) != 0)
        return 2;
    while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) == 0) {
        char texts[FILES][16] = {""};
        int directory = open(argv[1], O_DIRECTORY);
        bool same = true;
        for (int i = 0; i < FILES; i++)
            same &= read_file(directory, i, texts[i]) && strcmp(texts[i], texts[0]) == 0;
        looks++;
        mixed += !same && !is_being_deleted(directory);
        versions += strcmp(last, texts[0]) != 0;
        memcpy(last, texts[0], sizeof last);
        close(directory);
    }
    printf("%ld %ld %ld\n", looks, mixed, versions);
}
