/* Forks at every instruction of adding a stack to libraf's list, and of removing it. The child
 * never finishes that step, as if another thread had been making it, and adds the stack itself.
 * Prints the number of children, and how many of them would scan the stack.
 */
#include "libraf/stacks/stacks.h"
#include "victim.h"

#include <ucontext.h>

#define TRAP_FLAG 0x100
#define STACK_SIZE 0x10000

static volatile sig_atomic_t stepping;
static struct span stack;
static unsigned steps, successes;

static bool is_listed(void)
{
    struct span pages;
    bool guessed;
    for (size_t cursor = 0; stack_list_length && stack_list_next(&cursor, &pages, &guessed);)
        if (pages.begin == stack.begin && pages.end == stack.end)
            return true;
    return false;
}

static void on_step(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
    *flags = stepping ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
    pid_t child = hidden_fork();
    if (child == 0) {
        stack_list_add(stack, STACK_PLAIN);
        _exit(!is_listed());
    }
    steps++;
    successes += status_of(child) == 0;
}

int main(void)
{
    struct sigaction action = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO};
    REQUIRE(sigaction(SIGTRAP, &action, NULL) == 0);
    for (uintptr_t i = 1; i <= 3; i++) {
        stack = (struct span){i * STACK_SIZE, (i + 1) * STACK_SIZE};
        stepping = 1;
        __asm__ volatile("int3" : : : "memory");
        stack_list_add(stack, STACK_PLAIN);
        stack_list_remove(stack, STACK_PLAIN);
        stepping = 0;
        REQUIRE(stack_list_length == 0);
    }
    printf("%u %u\n", steps, successes);
    return 0;
}
