#include "hardshim/host/systemd/launchers.h"

#include "hardshim/host/systemd/drop_in.h"

#include <fnmatch.h>
#include <stddef.h>

#define SERVICES(names) "@(" names ")?(@*).service"

static const struct {
    const char *units, *children;
} launchers[] = {
    {SERVICES("cron|crond|cronie|fcron|atd"), "jobs"},
    {SERVICES("ssh|sshd|dropbear|getty|*-getty|gdm|gdm3|lightdm|sddm"), "logins"},
    {SERVICES("postfix|dovecot|exim|exim4"), "helpers"},
};

const char *launcher_children(const char *unit)
{
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++)
        if (fnmatch(launchers[i].units, unit, FNM_EXTMATCH) == 0)
            return drop_in_of(unit).is_private ? NULL : launchers[i].children;
    return NULL;
}
