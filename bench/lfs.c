/* lfs small|large DIRECTORY: the LFS benchmarks, as the transactions paper sizes them. Prints each
 * phase's name and nanoseconds.
 * lfs fill DIRECTORY COUNT PER_DIRECTORY: makes a tree of small files.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : err(1, "%s", #condition))
#define SMALL_FILES 10000
#define SMALL_SIZE 100
#define BLOCK 8192
#define BLOCKS (100L * 1000 * 1000 / BLOCK)
#define STRIDE 7919 /* a prime that does not divide BLOCKS, so every block comes up once */

static char data[BLOCK] = "data";
static long per_directory = 100;
static int large;

static const char *small_name(long i)
{
    static char name[64];
    snprintf(name, sizeof name, "%ld/file-%ld", i / per_directory, i);
    return name;
}

static void small_create(long i)
{
    char directory[32];
    snprintf(directory, sizeof directory, "%ld", i / per_directory);
    MUST(i % per_directory || mkdir(directory, 0755) == 0);
    int fd = creat(small_name(i), 0644);
    MUST(write(fd, data, SMALL_SIZE) == SMALL_SIZE && close(fd) == 0);
}

static void small_read(long i)
{
    int fd = open(small_name(i), O_RDONLY);
    MUST(read(fd, data, SMALL_SIZE) == SMALL_SIZE && close(fd) == 0);
}

static void small_delete(long i)
{
    MUST(unlink(small_name(i)) == 0);
}

static void write_in_order(long i)
{
    MUST(pwrite(large, data, BLOCK, i * BLOCK) == BLOCK);
}

static void read_in_order(long i)
{
    MUST(pread(large, data, BLOCK, i * BLOCK) == BLOCK);
}

static void write_scattered(long i)
{
    write_in_order(i * STRIDE % BLOCKS);
}

static void read_scattered(long i)
{
    read_in_order(i * STRIDE % BLOCKS);
}

static void phase(const char *name, void (*step)(long), long count)
{
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long i = 0; i < count; i++)
        step(i);
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%s\t%ld\n", name,
           (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec);
}

int main(int argc, char **argv)
{
    MUST(argc >= 3 && chdir(argv[2]) == 0);
    if (strcmp(argv[1], "small") == 0) {
        phase("create", small_create, SMALL_FILES);
        phase("read", small_read, SMALL_FILES);
        phase("delete", small_delete, SMALL_FILES);
    } else if (strcmp(argv[1], "large") == 0) {
        MUST((large = open("large", O_RDWR | O_CREAT | O_EXCL, 0644)) >= 0);
        phase("write in order", write_in_order, BLOCKS);
        phase("read in order", read_in_order, BLOCKS);
        phase("write scattered", write_scattered, BLOCKS);
        phase("read scattered", read_scattered, BLOCKS);
    } else {
        MUST(argc == 5 && (per_directory = strtol(argv[4], NULL, 10)) > 0);
        phase("fill", small_create, strtol(argv[3], NULL, 10));
    }
}
