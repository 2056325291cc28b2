/* fibers MAKER COUNT FORKS [OPTION...]
 *
 * Parks COUNT coroutines on stacks that MAKER makes, then forks FORKS times. Each child resumes
 * them all, and says whether it has a new canary and whether the heap was scanned; or it "died".
 */
#include "victim.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/resource.h>
#include <ucontext.h>

#define PAGE 4096UL
#define SIZE (32 * PAGE)
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define GUARD_INSTALL 102

static char **options;
static size_t count, forks, running;
static char **stacks, *copies, *local_array;
static char data_stacks[2][SIZE] = {{1}};
static ucontext_t *contexts, scheduler;
static volatile uintptr_t *in_heap;

static bool has(const char *option)
{
    for (char **at = options; *at; at++)
        if (strcmp(*at, option) == 0)
            return true;
    return false;
}

static char *map(void *at, size_t size, int mode, int flags)
{
    char *memory = mmap(at, size, mode, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    REQUIRE(memory != MAP_FAILED);
    return memory;
}

static char *guarded(char *memory)
{
    REQUIRE(mprotect(memory, PAGE, PROT_NONE) == 0);
    return memory;
}

/* libc's own mmap stands for malloc, which reuses addresses without our seeing it. */
static char *replace_unseen(char *memory)
{
    __typeof__(mmap) *unseen_map = dlsym(dlopen("libc.so.6", RTLD_NOW), "mmap64");
    REQUIRE(munmap(memory, SIZE) == 0);
    return unseen_map(memory, SIZE, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

#define MAKER(name, statements)                                                                    \
    static char *name(size_t i)                                                                    \
    {                                                                                              \
        static char *memory;                                                                       \
        (void)i;                                                                                   \
        statements;                                                                                \
        return memory;                                                                             \
    }

/* Each returns SIZE bytes, of which all but the first page can be a stack. */
/* clang-format off */
MAKER(by_flag, memory = map(NULL, SIZE, READ_WRITE, MAP_STACK))
MAKER(by_guard, memory = guarded(map(NULL, SIZE, READ_WRITE, 0)))
MAKER(by_mapped_guard, memory = map(map(NULL, SIZE, READ_WRITE, 0), PAGE, PROT_NONE, MAP_FIXED))
MAKER(by_advice, memory = map(NULL, SIZE, READ_WRITE, 0); madvise(memory, PAGE, GUARD_INSTALL))
MAKER(by_opening, memory = map(NULL, SIZE, PROT_NONE, 0);
      REQUIRE(mprotect(memory + PAGE, SIZE - PAGE, READ_WRITE) == 0))
MAKER(by_mapped_opening, memory = map(NULL, SIZE, PROT_NONE, 0);
      map(memory + PAGE, SIZE - PAGE, READ_WRITE, MAP_FIXED))
MAKER(opened_then_guarded, memory = map(NULL, SIZE, PROT_NONE, 0);
      REQUIRE(mprotect(memory, SIZE, READ_WRITE) == 0); guarded(memory))
MAKER(where_another_was, memory = guarded(replace_unseen(map(NULL, SIZE, PROT_NONE, 0))))
MAKER(in_data, memory = data_stacks[i])
MAKER(in_frame, memory = local_array + i * SIZE)
MAKER(shared, memory = mmap(NULL, SIZE, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
      guarded(memory))
MAKER(in_pool, memory = i ? memory - SIZE : map(NULL, (count + 2) * SIZE, READ_WRITE, 0) + count * SIZE;
      guarded(memory))
MAKER(guarded_malloc, memory = guarded(aligned_alloc(PAGE, SIZE)))
MAKER(plain_map, memory = map(NULL, SIZE, READ_WRITE, 0))
MAKER(plain_malloc, memory = malloc(SIZE))
MAKER(one_for_all, memory = i ? memory : map(NULL, SIZE, READ_WRITE, MAP_STACK))
MAKER(by_signal_stack, memory = malloc(SIZE);
      REQUIRE(sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = SIZE}, NULL) == 0);
      REQUIRE(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0))
#ifndef SYS_mmap2
#define SYS_mmap2 SYS_mmap
#endif
MAKER(by_syscall, memory = (char *)syscall(SYS_mmap2, NULL, SIZE, READ_WRITE,
                                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0))

static const struct {
    const char *name;
    char *(*make)(size_t i);
} makers[] = {
    {"flag", by_flag}, {"guard", by_guard}, {"mapped-guard", by_mapped_guard},
    {"advice", by_advice}, {"opening", by_opening}, {"pool", in_pool},
    {"guarded-malloc", guarded_malloc}, {"map", plain_map}, {"malloc", plain_malloc},
    {"copied", one_for_all}, {"signal-stack", by_signal_stack}, {"syscall", by_syscall},
    {"mapped-opening", by_mapped_opening}, {"opened-then-guarded", opened_then_guarded},
    {"reused-address", where_another_was}, {"data", in_data}, {"shared", shared},
    {"frame", in_frame}, {NULL, NULL},
};
/* clang-format on */

/* The canary is the first word above a frame's array that equals it. */
__attribute__((noinline)) static void overwrite_canary(uintptr_t mark)
{
    volatile uintptr_t array[1] = {0}, *volatile word = array;
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult)
    while (~*word != canary_mark())
        word++;
    *word = ~mark;
}

static void fork_here(void)
{
    for (size_t i = 0; i < forks; i++) {
        pid_t child = fork();
        if (child == 0 && i == 0 && has("smash"))
            overwrite_canary(0);
        if (child == 0 && has("parent-resumes"))
            _exit(0);
        if (child == 0)
            return;
        if (status_of(child) != 0)
            say(STDOUT_FILENO, "died\n");
    }
    if (!has("parent-resumes"))
        _exit(0);
}

__attribute__((noinline)) static void park(void)
{
    /* A dead frame can leave a copy of the canary right beside a live one. */
    volatile uintptr_t stale[4] = {0};
    if (has("stale"))
        stale[3] = ~canary_mark();
    (void)stale;
    REQUIRE(swapcontext(&contexts[running], &scheduler) == 0);
    if (running == 0 && has("inside"))
        fork_here();
}

/* No call made this frame, so its return address follows none. */
static void body(void)
{
    park();
}

static void run(size_t i)
{
    running = i;
    REQUIRE(swapcontext(&scheduler, &contexts[i]) == 0);
}

static void park_all(__typeof__(makecontext) *make)
{
    for (volatile size_t i = 0; i < count; i++) {
        REQUIRE(getcontext(&contexts[i]) == 0);
        contexts[i].uc_stack = (stack_t){.ss_sp = stacks[i] + PAGE, .ss_size = SIZE - PAGE};
        contexts[i].uc_link = &scheduler;
        make(&contexts[i], body, 0);
        run(i);
        if (copies)
            memcpy(copies + i * SIZE, stacks[i], SIZE);
    }
}

/* The last stack goes, in a way that an option names. */
static void lose_a_stack(void)
{
    char *stack = stacks[count - 1];
    if (has("unmapped"))
        REQUIRE(munmap(stack, SIZE) == 0);
    else if (has("unmapped-unseen"))
        REQUIRE(hidden_call(SYS_munmap, (long)stack, SIZE, NULL) == 0);
    else if (has("read-only"))
        REQUIRE(hidden_call(SYS_mprotect, (long)stack, SIZE, (void *)PROT_READ) == 0);
    else if (has("not-inherited"))
        REQUIRE(madvise(stack, SIZE, MADV_DONTFORK) == 0);
    else
        return;
    count--;
}

/* As Rust's runtime does. The size follows the processor, and need not be whole pages. */
static void make_signal_stack(size_t size)
{
    char *memory = guarded(map(NULL, PAGE + size, READ_WRITE, MAP_STACK));
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = memory + PAGE, .ss_size = size}, NULL) == 0);
}

static void *resume_all(void *unused)
{
    for (size_t i = 0; i < count; i++) {
        if (copies)
            memcpy(stacks[i], copies + i * SIZE, SIZE);
        run(i);
    }
    return unused;
}

static void in_thread(void *(*function)(void *))
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, function, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void *work(void *unused)
{
    uintptr_t parent_mark = canary_mark();
    *in_heap = ~parent_mark;
    for (int i = 1; has("row-in-heap") && i <= 8; i++)
        in_heap[-i] = ~parent_mark;
    REQUIRE(!has("no-more-memory") || setrlimit(RLIMIT_AS, &(struct rlimit){0, 0}) == 0);
    if (!has("inside"))
        fork_here();
    if (has("new-thread-resumes"))
        in_thread(resume_all);
    else
        resume_all(NULL);
    if (has("old-canary"))
        overwrite_canary(parent_mark);
    say(STDOUT_FILENO, ~*in_heap == parent_mark ? "" : "scanned ");
    say(STDOUT_FILENO, verdict(parent_mark));
    _exit(0);
    return unused;
}

int main(int argc, char **argv)
{
    char array[2 * SIZE];
    local_array = array;
    REQUIRE(argc >= 4);
    options = argv + 4;
    count = strtoul(argv[2], NULL, 10);
    forks = strtoul(argv[3], NULL, 10);
    /* libc's own makecontext stands for a runtime that switches stacks in its own way. */
    void *unseen_make = dlsym(dlopen("libc.so.6", RTLD_NOW), "makecontext");
    in_heap = calloc(1, 2 * PAGE);
    in_heap += PAGE / sizeof *in_heap - 1;
    stacks = calloc(count, sizeof *stacks);
    contexts = calloc(count, sizeof *contexts);
    copies = strcmp(argv[1], "copied") == 0 ? calloc(count, SIZE) : NULL;
    for (size_t i = 0; i < count; i++)
        stacks[i] = CHOOSE(makers, argv[1])->make(i);
    for (size_t i = 0; has("guard-later") && i < count; i++)
        guarded(stacks[i]);
    park_all(has("makecontext") ? makecontext : (__typeof__(makecontext) *)unseen_make);
    lose_a_stack();
    if (has("odd-signal-stack"))
        make_signal_stack(SIZE - 336);
    if (has("signal-stack-above"))
        REQUIRE(sigaltstack(&(stack_t){.ss_sp = stacks[0] + SIZE, .ss_size = SIZE}, NULL) == 0);
    REQUIRE(!has("chroot") || chroot(".") == 0);
    REQUIRE(!has("drop-root") || setuid(54321) == 0);
    if (getenv("OPEN_LATER")) {
        pid_t child = fork();
        if (child == 0)
            _exit(0);
        REQUIRE(status_of(child) == 0 && dlopen(getenv("OPEN_LATER"), RTLD_NOW));
    }

    if (has("thread"))
        in_thread(work);
    work(NULL);
}
