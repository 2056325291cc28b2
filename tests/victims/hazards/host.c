/* Does ordinary work, then loses a race. With an argument, it finishes the race that an earlier
 * constructor began, or runs one in a module that it opens with the given binding.
 */
#include "tree.h"

#include <dlfcn.h>

static int in_module(const char *file, int binding)
{
    void *module = dlopen(file, RTLD_NOW | binding);
    EXPECT(module);
    int (*module_race)(void) = (int (*)(void))dlsym(module, "module_race");
    EXPECT(module_race);
    emit_outcome(module_race());
    return race("spool/name");
}

int main(int argc, char **argv)
{
    EXPECT(errno == 0);
    work(1);
    pid_t child = fork();
    if (child == 0) {
        work(2);
        _exit(0);
    }
    reap(child);

    if (argc == 1)
        emit_outcome(race("spool/name"));
    else if (strcmp(argv[1], "early") == 0)
        emit_outcome(try_open("spool/early", WRITE));
    else
        emit_outcome(in_module(argv[2], strcmp(argv[1], "deep") == 0 ? RTLD_DEEPBIND : 0));
    return 0;
}
