raf(3)

# NAME

raf, raf_fork, raf_renew_canary - give a child, or this process, a new stack canary

# SYNOPSIS

```
#include <raf.h>

pid_t raf_fork(void);
int raf_renew_canary(void);
```

Build with *pkg-config --cflags --libs raf*. Both functions have the symbol version
*LIBRAF_1*.

# DESCRIPTION

Linking libraf has the same effect as preloading it, and *raf_fork* behaves as *fork*(2)
then does. Calling it keeps the linker from dropping the library as unused. The child
has its own canary, and may return through every frame that it inherited. If that cannot
be arranged, it keeps the old canary and an event says why.

*raf_renew_canary* gives the calling process a new canary and repairs its live frames, for
example between requests, or in a child made by an inline system call.

# RETURN VALUE

*raf_fork* returns as *fork*(2) does. *raf_renew_canary* returns 0, or -1 with the canary
unchanged and _errno_:

*EBUSY*
	Another thread or a *vfork*(2) parent may share the memory. Where *unshare*(2) is
	forbidden, only threads are detected.

*ENOTSUP*
	The frames cannot be repaired, the kernel gave no random bytes, or *RAF_SCAN* is *off*.

# EXAMPLE

```
#include <raf.h>
#include <stdio.h>

int main(void)
{
    for (char request[256]; fgets(request, sizeof request, stdin);) {
        fputs(request, stdout);
        if (raf_renew_canary() != 0)
            perror("the canary stays");
    }
}
```

# SEE ALSO

*libraf*(7), and for the limits _libraf.md_ in hardshim's documentation directory
