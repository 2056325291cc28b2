/* For aarch64, whose canary is a global variable.
 *
 *   global page [open]   prints the child's verdict and whether the canary's page is writable in
 *                        the parent and in the child; "open" makes it so beforehand
 *   global locate        prints whose canary the command's look-up finds in this process
 */
#include "hardshim/status/arch/canary.h"
#include "victim.h"

#include <dlfcn.h>
#include <signal.h>

static uintptr_t last_read;

/* An emulator has no process_vm_readv. */
bool proc_read_memory(pid_t pid, uintptr_t address, void *into, size_t size)
{
    REQUIRE(pid == getpid());
    memcpy(into, (const void *)address, size);
    last_read = address;
    return true;
}

static void locate(void)
{
    uint64_t canary;
    Dl_info owner;
    REQUIRE(read_canary(getpid(), &canary));
    REQUIRE(last_read == (uintptr_t)&__stack_chk_guard && canary == ~canary_mark());
    REQUIRE(dladdr((void *)last_read, &owner));
    puts(strstr(owner.dli_fname, "ld-linux") ? "loader" : "program");
}

static void on_fault(int number)
{
    (void)number;
    _exit(1);
}

static const char *protection(void)
{
    pid_t child = hidden_fork();
    if (child == 0) {
        signal(SIGSEGV, on_fault);
        *(volatile uintptr_t *)&__stack_chk_guard = ~canary_mark();
        _exit(0);
    }
    return status_of(child) == 0 ? "writable\n" : "read-only\n";
}

int main(int argc, char **argv)
{
    REQUIRE(argc >= 2);
    if (strcmp(argv[1], "locate") == 0) {
        locate();
        return 0;
    }
    uintptr_t parent_mark = canary_mark();
    if (argc > 2)
        set_canary(~parent_mark);
    say(STDOUT_FILENO, protection());
    pid_t child = fork();
    if (child != 0)
        return status_of(child);
    sigset_t blocked;
    REQUIRE(sigprocmask(SIG_BLOCK, NULL, &blocked) == 0 && sigisemptyset(&blocked));
    say(STDOUT_FILENO, verdict(parent_mark));
    say(STDOUT_FILENO, protection());
    return 0;
}
