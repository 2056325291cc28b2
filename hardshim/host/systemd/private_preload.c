#include "hardshim/host/systemd/private_preload.h"

#include "hardshim/host/preload.h"
#include "hardshim/host/system_mode.h"
#include "hardshim/host/systemd/service.h"
#include "hardshim/util/changes.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/files.h"

#include <fnmatch.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>

#define LIST ADMIN_UNITS "/%s.d/hardshim.preload"
#define MODE ADMIN_UNITS "/%s.d/hardshim.mode"
#define LIST_MOUNT_POINT "/etc/ld.so.preload"
#define MODE_MOUNT_POINT CONFIG_DIRECTORY "/zz-service.conf"

bool clears_environment(struct unit service)
{
    return fnmatch("@(pg_ctlcluster|postmulti|postfix)", basename(unit_command(service)),
                   FNM_EXTMATCH) == 0;
}

bool private_preload_is_possible(void)
{
    char *output;
    const char *argv[] = {"unshare", "--mount", "mount", "--bind", "/etc", "/etc", NULL};
    return systemd_answers() && access("/sys/fs/selinux/enforce", F_OK) != 0 &&
           (geteuid() != 0 || run_tool(argv, NULL, &output) == 0);
}

const char *private_preload_line(const char *unit)
{
    const char *name = unit_is_template(unit) ? "%p@.service" : "%n";
    return format("BindReadOnlyPaths=-" LIST ":" LIST_MOUNT_POINT " -" MODE ":" MODE_MOUNT_POINT
                  "\n",
                  name, name);
}

static bool update(const char *path, const char *text)
{
    const char *old = file_read(path);
    if (old && strcmp(old, text) == 0)
        return false;
    file_replace(path, text);
    return true;
}

bool private_preload_write(const char *unit, const char *libraries, struct mode mode)
{
    if (!file_read(MODE_MOUNT_POINT))
        file_replace(MODE_MOUNT_POINT, "");
    if (!file_read(LIST_MOUNT_POINT))
        file_replace(LIST_MOUNT_POINT, "");
    bool changed = update(format(MODE, unit), system_mode_text(mode));
    return update(format(LIST, unit), preload_list_with(libraries)) || changed;
}

static bool is_empty(const char *path)
{
    const char *text = file_read(path);
    return !text || !*text;
}

void private_preload_remove(const char *unit)
{
    if (access(format(MODE, unit), F_OK) != 0)
        return;
    file_remove(format(LIST, unit));
    file_remove(format(MODE, unit));
    /* Removing a mount point also unmounts it for a running service. One that loses its mode but
     * keeps its list would go from an audit to refusals. */
    glob_t others = {0};
    if (!dry_run && glob(format(LIST, "*"), 0, NULL, &others) != 0 && is_empty(LIST_MOUNT_POINT) &&
        is_empty(MODE_MOUNT_POINT)) {
        file_remove(LIST_MOUNT_POINT);
        file_remove(MODE_MOUNT_POINT);
        rmdir(CONFIG_DIRECTORY);
    }
    globfree(&others);
}
