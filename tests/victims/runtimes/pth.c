/* GNU Pth. */
#include <pth.h>

#include "parked.h"

static void suspend(void)
{
    require(pth_yield(NULL));
}

static void *body(void *unused)
{
    park(suspend);
    return unused;
}

int main(int argc, char **argv)
{
    read_arguments(argc, argv);
    require(pth_init());
    pth_t thread = pth_spawn(PTH_ATTR_DEFAULT, body, NULL);
    require(thread && pth_yield(thread));
    fork_if("beside");
    require(pth_join(thread, NULL));
}
