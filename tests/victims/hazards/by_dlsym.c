/* The plainest preload that finds the next function with dlsym: in its constructor, or at a call
 * that comes before that.
 */
#include <dlfcn.h>
#include <unistd.h>

static int (*next_access)(const char *path, int mode);

__attribute__((constructor)) static void look_up(void)
{
    if (!next_access)
        next_access = dlsym(RTLD_NEXT, "access");
}

int access(const char *path, int mode)
{
    look_up();
    return next_access(path, mode);
}
