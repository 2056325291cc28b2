#include "libraceguard-lite/names/link_names.h"

#include "common/sys/sys.h"

#include <string.h>

#define KEPT 8

LARGE struct link_names kept_link_names[KEPT];
static unsigned last_serial;

unsigned link_names_keep(uint64_t id, const char *link, const char *target)
{
    if (!link || !target || strlen(link) >= LINK_NAME_SIZE || strlen(target) >= LINK_NAME_SIZE)
        return 0;
    for (const struct link_names *names = kept_link_names; names < kept_link_names + KEPT; names++)
        if (names->id == id && !strcmp(names->link, link) && !strcmp(names->target, target))
            return names->serial;
    unsigned serial = __atomic_add_fetch(&last_serial, 1, __ATOMIC_RELAXED);
    struct link_names *names = &kept_link_names[serial % KEPT];
    names->id = id;
    strncpy(names->link, link, LINK_NAME_SIZE - 1);
    strncpy(names->target, target, LINK_NAME_SIZE - 1);
    return names->serial = serial;
}

const struct link_names *link_names_find(unsigned serial)
{
    const struct link_names *names = &kept_link_names[serial % KEPT];
    return serial && names->serial == serial ? names : NULL;
}
