libraf(7)

# NAME

libraf - a new stack canary in every forked child

# SYNOPSIS

*LD_PRELOAD=libraf.so* _command_

```
#include <raf.h>

pid_t raf_fork(void);
int raf_renew_canary(void);
```

# DESCRIPTION

A forking server gives all its children one canary, which can then be guessed a
byte at a time. libraf gives each child its own, and repairs the frames that the
child inherited so that it can return through them. Where it cannot do that without
risking the program's data, it keeps the old canary and logs why. A failed stack
check is logged before the process aborts.

A program can link it instead, with *pkg-config raf*. *raf_renew_canary*() renews the
calling process, and returns -1 with *EBUSY* or *ENOTSUP* where that is not safe.

# LIMITS

It helps only code built with a stack protector, and does not renew the
address-space layout.

libraf cannot recognise a coroutine stack from plain *malloc*(3). The first child that
resumes one aborts; later forks scan all memory and are safe. *raf.scan = memory*
spares the first child too. On i386 memory is never scanned: there that setting makes
children keep their canary, and without it each such child aborts.

# SEE ALSO

*hardshim*(1), *hardshim.conf*(5), and _libraf.md_ in hardshim's documentation directory

Hector Marco-Gisbert and Ismael Ripoll, "Preventing brute force attacks against
stack canary protection on networking servers"
