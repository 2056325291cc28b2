#include "hardshim/auditd.h"

#include <stddef.h>

const char *auditd_gap(void)
{
    return NULL;
}
