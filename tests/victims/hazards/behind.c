/* A preload to stand behind the guards. It says when it gets a call. */
#include <sys/stat.h>
#include <unistd.h>

static int noisy_mkdir(const char *path, mode_t mode)
{
    (void)path, (void)mode;
    return write(STDOUT_FILENO, "behind\n", 7) == 7 ? 0 : -1;
}

#ifdef INDIRECT
static __attribute__((used)) __typeof__(&mkdir) choose(void)
{
    return noisy_mkdir;
}
int mkdir(const char *path, mode_t mode) __attribute__((ifunc("choose")));
#else
int mkdir(const char *path, mode_t mode)
{
    return noisy_mkdir(path, mode);
}
#endif
