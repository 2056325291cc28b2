#include "hardshim/jail/supervisor/supervisor.h"

#include "hardshim/jail/learn/record.h"
#include "hardshim/jail/supervisor/handlers.h"
#include "hardshim/jail/supervisor/workers.h"

#include <sys/resource.h>
#include <sys/syscall.h>

static const struct policy *jail_policy;

static int handle(struct request *request)
{
    int result;
    bool names_a_file = jail_policy->learns && learn_from_path(request);
    if (on_chmod(jail_policy, request, &result))
        return result;
    if (names_a_file)
        return CONTINUE_IN_KERNEL;
    switch (request->notification.data.nr) {
    case SYS_connect:
        if (jail_policy->learns)
            learn_from_connect(request);
        return on_connect(jail_policy, request);
    case SYS_bind:
        return on_bind(jail_policy, request);
    case SYS_listen:
        return on_listen(request);
    default:
        return on_accept(jail_policy, request);
    }
}

void supervisor_start(const struct policy *policy, int source)
{
    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    descriptors.rlim_cur = descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &descriptors);
    jail_policy = policy;
    workers_start(source, handle);
}
