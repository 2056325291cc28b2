/* data FRAME PATTERN
 *
 * Forks below a buffer that holds the canary as data. The child compares the buffer, returns
 * through its frames, and prints "intact" or "changed", and then "renewed" or "kept".
 */
#include "victim.h"

#include <stdarg.h>

#define SMALL 3
#define LARGE 4096

static const char *pattern;
static uintptr_t parent_mark;
static pid_t child;

/* The complement of what belongs at this place in a buffer. */
static uintptr_t mark_at(size_t i, size_t count)
{
    bool is_canary = strcmp(pattern, "full") == 0 || (strcmp(pattern, "alternate") == 0 && i % 2) ||
                     (strcmp(pattern, "middle") == 0 && i == count / 2) ||
                     (strcmp(pattern, "sparse") == 0 && i % 7 == 0) ||
                     (strcmp(pattern, "last") == 0 && i == count - 1);
    return is_canary ? parent_mark : ~(uintptr_t)0;
}

__attribute__((noinline)) static void fill_and_fork(volatile uintptr_t *buffer, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer[i] = ~mark_at(i, count);
    child = fork();
    if (child != 0)
        return;
    size_t same = 0;
    for (size_t i = 0; i < count; i++)
        same += ~buffer[i] == mark_at(i, count);
    say(STDOUT_FILENO, same == count ? "intact " : "changed ");
}

#define FRAME(name, attributes, count, alignment)                                                  \
    attributes __attribute__((noinline)) static void name(void)                                    \
    {                                                                                              \
        _Alignas(alignment) uintptr_t buffer[count];                                               \
        fill_and_fork(buffer, count);                                                              \
    }

FRAME(small, , SMALL, 16)
FRAME(large, , LARGE, 16)
FRAME(aligned, , LARGE, 4096)
FRAME(unguarded, UNGUARDED, LARGE, 16)

__attribute__((noinline)) static void beside_pointer(void)
{
    struct {
        uintptr_t buffer[16];
        void *volatile pointer;
        uintptr_t more[4];
    } record = {.pointer = &record};
    fill_and_fork(record.buffer, 16);
}

static volatile size_t unknown_count = LARGE;

__attribute__((noinline)) static void allocated(void)
{
    fill_and_fork(__builtin_alloca(unknown_count * sizeof(uintptr_t)), LARGE);
}

__attribute__((noinline)) static void with_arguments(int first, ...)
{
    uintptr_t buffer[LARGE];
    va_list list;
    va_start(list, first);
    fill_and_fork(buffer, va_arg(list, size_t));
    va_end(list);
}

static void variadic(void)
{
    with_arguments(0, (size_t)LARGE, 1.0);
}

static uintptr_t *interrupted_buffer;

static void on_signal(int number)
{
    (void)number;
    fill_and_fork(interrupted_buffer, LARGE); // NOLINT(bugprone-signal-handler,cert-sig30-c)
}

static void interrupted(void)
{
    uintptr_t buffer[LARGE];
    interrupted_buffer = buffer;
    REQUIRE(signal(SIGUSR1, on_signal) != SIG_ERR && raise(SIGUSR1) == 0);
    interrupted_buffer = NULL;
}

static void in_heap(void)
{
    uintptr_t *buffer = calloc(LARGE, sizeof *buffer);
    fill_and_fork(buffer, LARGE);
    free(buffer);
}

static const struct {
    const char *name;
    void (*enter)(void);
} frames[] = {
    {"small", small},           {"large", large},
    {"aligned", aligned},       {"unguarded", unguarded},
    {"alloca", allocated},      {"variadic", variadic},
    {"signal", interrupted},    {"heap", in_heap},
    {"record", beside_pointer}, {NULL, NULL},
};

static void *work(void *name)
{
    CHOOSE(frames, name)->enter();
    if (child != 0)
        _exit(status_of(child));
    say(STDOUT_FILENO, verdict(parent_mark));
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    REQUIRE(argc == 3);
    pattern = argv[2];
    parent_mark = canary_mark();
    if (strcmp(argv[1], "thread") == 0)
        REQUIRE(pthread_create(&thread, NULL, work, "large") == 0 && !pthread_join(thread, NULL));
    else
        work(argv[1]);
    return 0;
}
