/* What common/ asks of the library that it is linked into. The command takes the race guard's
 * settings, for 'scan', and logs events only for the jail. */
#include "common/config/library.h"

const enum library this_library = LIBRARY_RACEGUARD;

const char *library_guard_name(void)
{
    return "jail";
}

bool library_obeys_environment(void)
{
    return true;
}

bool library_is_first(void)
{
    return true;
}
