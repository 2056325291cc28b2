/* su, sudo and others reset every resource limit, and the working directory's mark is one. */
#include "libraceguard-lite/wrappers/wrapper.h"

#include <sys/resource.h>

#define RESOURCE(function, parameters, arguments)                                                  \
    DECLARE_REAL(function);                                                                        \
    WRAPPER int function parameters                                                                \
    {                                                                                              \
        uint64_t mark = resource == RLIMIT_LOCKS && guard_is_on() ? restrictions_save() : 0;       \
        int result = REAL(function) arguments;                                                     \
        note_resources_set(mark);                                                                  \
        return result;                                                                             \
    }

/* clang-format off */
RESOURCE(setrlimit,   (__rlimit_resource_t resource, const struct rlimit *new),   (resource, new))
RESOURCE(setrlimit64, (__rlimit_resource_t resource, const struct rlimit64 *new), (resource, new))
RESOURCE(prlimit,
         (pid_t pid, __rlimit_resource_t resource, const struct rlimit *new, struct rlimit *old),
         (pid, resource, new, old))
RESOURCE(prlimit64,
         (pid_t pid, __rlimit_resource_t resource, const struct rlimit64 *new, struct rlimit64 *old),
         (pid, resource, new, old))
/* clang-format on */
