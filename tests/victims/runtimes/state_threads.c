/* State Threads. A sleep of no length only lets the other thread run. */
#include <st.h>

#include "parked.h"

static void suspend(void)
{
    require(st_usleep(ST_UTIME_NO_TIMEOUT) == -1);
}

static void *body(void *unused)
{
    park(suspend);
    return unused;
}

int main(int argc, char **argv)
{
    read_arguments(argc, argv);
    require(st_init() == 0);
    st_thread_t thread = st_thread_create(body, NULL, 1, 0);
    require(thread && st_usleep(0) == 0);
    fork_if("beside");
    st_thread_interrupt(thread);
    require(st_thread_join(thread, NULL) == 0);
}
