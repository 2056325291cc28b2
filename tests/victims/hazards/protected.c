/* protected heap|stack: names a file from a page that it then makes unreadable. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096

static void create(const char *name)
{
    puts(open(name, O_WRONLY | O_CREAT, 0600) < 0 ? strerrorname_np(errno) : "ok");
}

int main(int argc, char **argv)
{
    char stack[PAGE] __attribute__((aligned(PAGE)));
    char *heap = aligned_alloc(PAGE, PAGE);
    char *name = argc == 2 && strcmp(argv[1], "heap") == 0 ? heap : stack;
    memcpy(name, "file", sizeof "file");
    int missing = access("missing", F_OK);
    create(name);
    mprotect(name, PAGE, PROT_NONE);
    create(name);
    mprotect(name, PAGE, PROT_READ | PROT_WRITE);
    free(heap);
    return !missing;
}
