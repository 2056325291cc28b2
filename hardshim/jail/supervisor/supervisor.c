#include "hardshim/jail/supervisor/supervisor.h"

#include "hardshim/jail/learn/record.h"
#include "hardshim/jail/supervisor/handlers.h"
#include "hardshim/jail/supervisor/workers.h"

#include <sys/resource.h>
#include <sys/syscall.h>

static const struct policy *rules;

static int handle(struct request *request)
{
    int result;
    bool names_a_file = rules->learns && learn_from_path(request);
    if (on_chmod(rules, request, &result))
        return result;
    if (names_a_file)
        return CONTINUE_IN_KERNEL;
    switch (request->notification.data.nr) {
    case SYS_connect:
        if (rules->learns)
            learn_from_connect(request);
        return on_connect(rules, request);
    case SYS_bind:
        return on_bind(rules, request);
    case SYS_listen:
        return on_listen(request);
    default:
        return on_accept(rules, request);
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
