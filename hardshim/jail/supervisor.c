#include "hardshim/jail/supervisor.h"

#include "hardshim/jail/accept.h"
#include "hardshim/jail/connect.h"
#include "hardshim/jail/learn.h"
#include "hardshim/jail/listen.h"
#include "hardshim/jail/workers.h"

#include <sys/resource.h>
#include <sys/syscall.h>

static const struct policy *rules;

static int handle(struct call *call)
{
    if (rules->learns && learn_from_path(call))
        return LET_THE_KERNEL;
    switch (call->request.data.nr) {
    case SYS_connect:
        if (rules->learns)
            learn_from_connect(call);
        return on_connect(rules, call);
    case SYS_bind:
        return on_bind(rules, call);
    case SYS_listen:
        return on_listen(call);
    default:
        return on_accept(rules, call);
    }
}

void supervisor_start(const struct policy *policy, int source)
{
    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    descriptors.rlim_cur = descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &descriptors);
    rules = policy;
    workers_start(source, handle);
}
