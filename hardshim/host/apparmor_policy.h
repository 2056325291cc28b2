/* Questions to the kernel about the AppArmor policy that it has loaded. */
#pragma once

#include <stdbool.h>

struct profile {
    const char *name;
    enum { PROFILE_LENIENT, PROFILE_ENFORCES, PROFILE_KILLS } mode; /* lenient: as in "complain" */
};

/* The kernel's bits for rights to a file. */
enum { MAY_EXECUTE = 0x1, MAY_READ = 0x4, MAY_MAP = 0x10000 };

/* In order of harm. */
enum ruling { RULING_ALLOW, RULING_DENY, RULING_KILL };

bool policy_can_be_asked(void);

/* Every loaded profile, and then one without a name. NULL, with errno, if they cannot be listed. */
const struct profile *policy_profiles(void);

/* The profile that a program gets if we start it. It has no name if that cannot be found out. None
 * of the program's code runs. */
struct profile policy_profile_of(const char *program);

enum ruling policy_ruling(struct profile profile, const char *path, unsigned rights);
