/* protected heap|stack protect|unmap: names a file from a page that it then makes unreadable. */
#include "../old_libc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE 4096

static void create(const char *name)
{
    bool failed = open(name, O_WRONLY | O_CREAT, 0600) < 0;
    failed = chmod(name, 0600) < 0 && failed;
    puts(failed ? strerrorname_np(errno) : "ok");
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    char stack[PAGE] __attribute__((aligned(PAGE)));
    char *heap = aligned_alloc(PAGE, PAGE);
    char *name = strcmp(argv[1], "heap") == 0 ? heap : stack;
    memcpy(name, "file", sizeof "file");
    int missing = access("missing", F_OK);
    create(name);
    syscall(strcmp(argv[2], "unmap") == 0 ? SYS_munmap : SYS_mprotect, name, PAGE, PROT_NONE);
    create(name);
    if (mmap(name, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
        name)
        abort();
    free(heap);
    return !missing;
}
