/* The Portable Coroutine Library. */
#include <pcl.h>

#include "parked.h"

enum { STACK_SIZE = 64 * 1024 };

static void body(void *unused)
{
    (void)unused;
    park(co_resume);
}

int main(int argc, char **argv)
{
    read_arguments(argc, argv);
    require(co_thread_init() == 0);
    coroutine_t coroutine = co_create(body, NULL, NULL, STACK_SIZE);
    require(coroutine != NULL);
    co_call(coroutine);
    fork_if("beside");
    co_call(coroutine);
}
