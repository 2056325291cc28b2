#include "common/sys/sys.h"

#include <string.h>
#include <sys/auxv.h>

enum kind { UNKNOWN, ORDINARY, TRANSITIONED, SET_ID };

static SEALED enum kind sealed_kind;

/* For a user other than root, exec permits the ambient capabilities, which the caller had too, and
 * those that the file gives. In doubt, the answer is yes. */
static bool has_file_capabilities(void)
{
    char *status = scratch_take();
    bool is_read = status && sys_is_procfs("/proc") &&
                   sys_read_text("/proc/self/status", status, SCRATCH_SIZE);
    const char *permitted = is_read ? strstr(status, "\nCapPrm:") : NULL;
    const char *ambient = is_read ? strstr(status, "\nCapAmb:") : NULL;
    size_t key = strlen("\nCapPrm:"), value = strlen("\t0000000000000000\n");
    bool are_same = permitted && ambient && strncmp(permitted + key, ambient + key, value) == 0;
    scratch_return(status);
    return !are_same;
}

static enum kind kind(void)
{
    if (sealed_kind != UNKNOWN)
        return sealed_kind;
    if (!getauxval(AT_SECURE))
        return ORDINARY;
    if (getauxval(AT_UID) != getauxval(AT_EUID) || getauxval(AT_GID) != getauxval(AT_EGID))
        return SET_ID;
    return getauxval(AT_UID) != 0 && has_file_capabilities() ? SET_ID : TRANSITIONED;
}

bool process_distrusts_environment(void)
{
    return kind() != ORDINARY;
}

bool process_is_set_id(void)
{
    return kind() == SET_ID;
}

void process_start(void)
{
    sealed_kind = kind();
}
