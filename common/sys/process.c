#include "common/sys/process.h"

#include "common/sys/sealed.h"

#include <sys/auxv.h>

static SEALED enum { UNKNOWN, ORDINARY, SET_ID } kind;

bool process_is_set_id(void)
{
    if (kind == UNKNOWN)
        return getauxval(AT_SECURE);
    return kind == SET_ID;
}

void process_start(void)
{
    kind = process_is_set_id() ? SET_ID : ORDINARY;
}
