/* Calls wrapped functions for the first time while a dlerror() is pending. dlsym would clear it. */
#include <dlfcn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

int main(void)
{
    struct stat status;
    if (dlopen("/no/such/library.so", RTLD_NOW) || stat(".", &status) || mkdir("made", 0700))
        return 1;
    puts(dlerror() ? "kept" : "cleared");
    return 0;
}
