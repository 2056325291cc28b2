/* early_lookup message|allocator
 *
 * Before any preload's constructor, as a library's own would, it tries a module that is missing.
 * Then it looks for a file, by itself or from inside its allocator, and prints dlerror().
 */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BLOCK 65536

static _Alignas(16) char blocks[256][BLOCK];
static size_t used;
static bool locked, looks_for_file;
static const char *message;

void *malloc(size_t size)
{
    if (locked || size > BLOCK || used == sizeof blocks / BLOCK)
        abort();
    locked = true;
    if (looks_for_file && access("/sys/kernel/mm/transparent_hugepage", F_OK) == 0)
        looks_for_file = false;
    locked = false;
    return blocks[used++];
}

void *calloc(size_t count, size_t size)
{
    return malloc(count * size);
}

void *realloc(void *old, size_t size)
{
    return old && size <= BLOCK ? old : malloc(size);
}

void free(void *block)
{
    if (block && locked)
        abort();
}

static void start(int argc, char **argv)
{
    if (argc != 2 || dlopen("/no/such/module.so", RTLD_NOW))
        exit(2);
    looks_for_file = strcmp(argv[1], "allocator") == 0;
    if (looks_for_file)
        free(malloc(1));
    else if (access("/", F_OK) != 0)
        exit(2);
    looks_for_file = false;
    message = dlerror();
}

static void (*const before_constructors)(int, char **)
    __attribute__((section(".preinit_array"), used)) = start;

int main(void)
{
    return puts(message ? "kept" : "lost") < 0;
}
