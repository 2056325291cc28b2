/* micro WORK COUNT SIZE: does one kind of work COUNT times in the working directory, and prints the
 * nanoseconds and page faults for each. Fails unless all that LD_PRELOAD names is loaded.
 */
#include <alloca.h>
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : err(1, "%s", #condition))
#define MAX_THREADS 64
#define MISSING_NAMES 512
#define MAPPING_SIZE (256UL * 1024)

static long count;
static size_t size;
static char *file, *linked, *memory;
static char (*names)[64], missing[MISSING_NAMES][64];

static void reap(pid_t child)
{
    int status;
    MUST(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static void do_fork(long i)
{
    (void)i;
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    reap(child);
}

static void do_memchr(long i)
{
    (void)i;
    pid_t child = fork();
    if (child == 0)
        _exit(memchr(memory, 2, size) != NULL);
    reap(child);
}

static void do_start(long i)
{
    (void)i;
    pid_t child;
    MUST(posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, environ) == 0);
    reap(child);
}

static void *map(int flags)
{
    void *mapping = mmap(NULL, MAPPING_SIZE, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    MUST(mapping != MAP_FAILED);
    return mapping;
}

static void *map_stack(void)
{
    void *stack = map(MAP_STACK);
    MUST(mprotect(stack, (size_t)getpagesize(), PROT_NONE) == 0);
    return stack;
}

#define WORK(name, call)                                                                           \
    static void do_##name(long i)                                                                  \
    {                                                                                              \
        struct stat status;                                                                        \
        (void)i, (void)status;                                                                     \
        MUST(call);                                                                                \
    }

WORK(missing, stat(missing[i % MISSING_NAMES], &status) < 0)
WORK(missing_lstat, lstat(missing[i % MISSING_NAMES], &status) < 0)
WORK(geteuid, geteuid() != (uid_t)-1)
WORK(getcwd, getcwd((char[256]){0}, 256))
WORK(existing, stat(file, &status) == 0)
WORK(read, close(open(file, O_RDONLY)) == 0)
WORK(append, close(open(file, O_WRONLY | O_CREAT | O_APPEND, 0644)) == 0)
WORK(create, close(open(names[i], O_WRONLY | O_CREAT | O_TRUNC, 0644)) == 0)
WORK(linked, close(open(linked, O_WRONLY | O_CREAT | O_APPEND, 0644)) == 0)
WORK(chmod, chmod(file, 0644) == 0)
WORK(chmod_bare, chmod("file", 0644) == 0)
WORK(unlink, unlink(names[i]) == 0)
WORK(rename, rename(names[i], names[i + 1]) == 0)
WORK(mmap, munmap(map(0), MAPPING_SIZE) == 0)
WORK(mmap_stack, munmap(map_stack(), MAPPING_SIZE) == 0)

static void *mixed(void *unused)
{
    for (long i = 0; i < count / (long)size; i++) {
        do_missing(i);
        do_append(i);
    }
    return unused;
}

static void do_threads(long i)
{
    pthread_t threads[MAX_THREADS];
    MUST(size <= MAX_THREADS);
    for (size_t t = 0; i == 0 && t < size; t++)
        MUST(pthread_create(&threads[t], NULL, mixed, NULL) == 0);
    for (size_t t = 0; i == 0 && t < size; t++)
        pthread_join(threads[t], NULL);
}

static const struct work {
    const char *name;
    void (*once)(long i);
    enum { NOTHING, STACK, RESIDENT, UNTOUCHED, OTHER_STACKS, FILE_NAMES, ONE_FILE, FILES } needs;
} works[] = {
    {"fork", do_fork, NOTHING},
    {"deep", do_fork, STACK},
    {"resident", do_fork, RESIDENT},
    {"memchr", do_memchr, RESIDENT},
    {"untouched", do_fork, UNTOUCHED},
    {"start", do_start, NOTHING},
    {"missing", do_missing, FILE_NAMES},
    {"missing-lstat", do_missing_lstat, FILE_NAMES},
    {"existing", do_existing, FILE_NAMES},
    {"read", do_read, FILE_NAMES},
    {"append", do_append, FILE_NAMES},
    {"create", do_create, FILE_NAMES},
    {"linked", do_linked, FILE_NAMES},
    {"chmod", do_chmod, FILE_NAMES},
    {"unlink", do_unlink, FILES},
    {"rename", do_rename, ONE_FILE},
    {"threads", do_threads, FILE_NAMES},
    {"geteuid", do_geteuid, NOTHING},
    {"getcwd", do_getcwd, NOTHING},
    {"mmap", do_mmap, NOTHING},
    {"mmap-stack", do_mmap_stack, OTHER_STACKS},
    {"chmod-bare", do_chmod_bare, FILE_NAMES},
};

static void require_preloads(void)
{
    const char *preload = getenv("LD_PRELOAD");
    char *list = strdup(preload ? preload : ""), *rest = list;
    for (const char *library; (library = strsep(&rest, " :"));)
        if (*library && !dlopen(library, RTLD_LAZY | RTLD_NOLOAD))
            errx(1, "%s is not loaded", library);
    free(list);
}

/* The guard's cache is full, as in a program that has run for a while. */
static void prepare_files(long files)
{
    char *here = getcwd(NULL, 0);
    MUST(asprintf(&file, "%s/file", here) > 0 && asprintf(&linked, "%s/link/file", here) > 0);
    MUST(symlink(".", "link") == 0 || access("link", F_OK) == 0);
    do_append(0);
    for (int i = 0; i < MISSING_NAMES; i++) {
        snprintf(missing[i], sizeof *missing, "%s/missing-%d", here, i);
        do_missing(i);
    }
    MUST((names = calloc((size_t)count + 1, sizeof *names)));
    for (long i = 0; i <= count && i < 10000; i++)
        snprintf(names[i], sizeof *names, "%s/new-%ld", here, i);
    for (long i = 0; i < files; i++)
        do_create(i);
    free(here);
}

static void prepare(const struct work *work)
{
    if (work->needs == RESIDENT || work->needs == UNTOUCHED) {
        memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        MUST(memory != MAP_FAILED);
    }
    if (work->needs == RESIDENT)
        memset(memory, 1, size);
    for (size_t i = 0; work->needs == OTHER_STACKS && i < size; i++)
        map_stack();
    if (work->needs >= FILE_NAMES)
        prepare_files(work->needs == FILES ? count : work->needs == ONE_FILE);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static long faults(void)
{
    struct rusage self, children;
    getrusage(RUSAGE_SELF, &self);
    getrusage(RUSAGE_CHILDREN, &children);
    return self.ru_minflt + children.ru_minflt;
}

/* The two sched_yield calls mark the measured part in a trace. */
static void measure(const struct work *work)
{
    size_t depth = work->needs == STACK ? size : 1;
    char *volatile frame = memset(alloca(depth), 1, depth);
    long before = faults();
    sched_yield();
    double start = now();
    for (long i = 0; i < count; i++)
        work->once(i);
    double end = now();
    sched_yield();
    printf("%f %f\n", (end - start) / (double)count, (double)(faults() - before) / (double)count);
    (void)frame;
}

int main(int argc, char **argv)
{
    for (size_t w = 0; argc == 4 && w < sizeof works / sizeof *works; w++) {
        if (strcmp(argv[1], works[w].name) != 0)
            continue;
        count = strtol(argv[2], NULL, 10);
        size = strtoul(argv[3], NULL, 10);
        require_preloads();
        prepare(&works[w]);
        measure(&works[w]);
        for (long i = 0; names && i <= count && names[i][0]; i++)
            if (works[w].once == do_create || works[w].once == do_rename)
                unlink(names[i]);
        return 0;
    }
    errx(2, "usage: micro WORK COUNT SIZE");
}
