/* OpenSSL's asynchronous jobs. */
#include <openssl/async.h>

#include "parked.h"

static void suspend(void)
{
    require(ASYNC_pause_job());
}

static int body(void *unused)
{
    (void)unused;
    park(suspend);
    return 0;
}

int main(int argc, char **argv)
{
    ASYNC_WAIT_CTX *waits = ASYNC_WAIT_CTX_new();
    ASYNC_JOB *job = NULL;
    int result;

    read_arguments(argc, argv);
    require(ASYNC_start_job(&job, waits, &result, body, NULL, 0) == ASYNC_PAUSE);
    fork_if("beside");
    require(ASYNC_start_job(&job, waits, &result, body, NULL, 0) == ASYNC_FINISH);
}
