/* A vfork child uses files, changes directory and execs. The parent then loses two races, one
 * begun before the child, and forks.
 */
#include "../raf/victim.h"
#include "tree.h"

static void borrow(void)
{
    work(1);
    emit_outcome(try_open(TRAP, WRITE));
    EXPECT(chdir("plain") == 0);
    probe("elsewhere");
    execl("/bin/true", "true", NULL);
}

static void run_child(void)
{
    pid_t child = vfork();
    if (child == 0) {
        borrow();
        _exit(1);
    }
    reap(child);
}

int main(void)
{
    uintptr_t mark = canary_mark();
    probe("spool/before");
    run_child();
    probe("spool/after");
    plant("spool/before");
    plant("spool/after");
    EXPECT(chdir("spool") == 0);
    emit_outcome(try_open("before", WRITE));
    emit_outcome(try_open("after", WRITE));
    EXPECT(canary_mark() == mark);

    pid_t child = fork();
    if (child == 0)
        emit(canary_mark() == mark ? "kept\n" : "renewed\n");
    else
        reap(child);
    return 0;
}
