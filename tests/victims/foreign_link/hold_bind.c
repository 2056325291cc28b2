/* Preloaded after the guard, this holds open the gap between its check and the kernel's bind. */
#include "victim.h"

#include <sys/socket.h>
#include <sys/syscall.h>

int bind(int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
    hold("logs");
    return (int)syscall(SYS_bind, fd, address.__sockaddr__, length);
}
