/* A program whose allocator uses files under a lock, and aborts if it is entered again. */
#include "tree.h"

#include <dirent.h>
#include <stdio.h>

#define ALIGNMENT 16

static _Alignas(ALIGNMENT) char arena[1 << 22];
static size_t used;
static bool locked;
static int first_outcome;

static void *allocate(size_t size)
{
    if (locked)
        abort();
    locked = true;
    int saved = errno;
    if (!used)
        first_outcome = race("spool/allocator");
    work(4);
    errno = saved;
    char *header = arena + used, *block = header + ALIGNMENT;
    used += ALIGNMENT + (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    EXPECT(used <= sizeof arena);
    memcpy(header, &size, sizeof size);
    locked = false;
    return block;
}

void *malloc(size_t size)
{
    return allocate(size);
}

void *calloc(size_t count, size_t size)
{
    return allocate(count * size);
}

void *realloc(void *old, size_t size)
{
    size_t before = 0;
    if (!old)
        return allocate(size);
    memcpy(&before, (char *)old - ALIGNMENT, sizeof before);
    return memcpy(allocate(size), old, before < size ? before : size);
}

void free(void *block)
{
    if (block && locked)
        abort();
}

int main(void)
{
    FILE *stream = fopen("spool/theirs/stream", "w");
    EXPECT(stream && fclose(stream) == 0);
    DIR *directory = opendir("spool/theirs");
    EXPECT(directory && closedir(directory) == 0 && used);
    emit_outcome(first_outcome);
    emit_outcome(race("spool/name"));
    return 0;
}
