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
#include <sys/stat.h>
#include <unistd.h>

#define LIST ADMIN_UNITS "/%s.d/hardshim.preload"
#define MODE ADMIN_UNITS "/%s.d/hardshim.mode"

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
    return format("BindReadOnlyPaths=-" LIST ":" PRELOAD_FILE " -" MODE ":" MODE_MOUNT_POINT "\n",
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

static void create_mount_point(const char *path, const char *unit)
{
    if (file_read(path))
        return;
    file_replace(path, "");
    report_change("created the empty file %s, over which %s mounts its own", path, unit);
}

bool private_preload_write(const char *unit, const char *libraries, struct mode mode)
{
    create_mount_point(MODE_MOUNT_POINT, unit);
    create_mount_point(PRELOAD_FILE, unit);
    bool changed = update(format(MODE, unit), system_mode_text(mode));
    return update(format(LIST, unit), preload_list_with(libraries)) || changed;
}

void private_preload_remove(const char *unit)
{
    file_remove(format(LIST, unit));
    file_remove(format(MODE, unit));
}

/* Removing or replacing a mount point also unmounts it for a running service. The list goes first:
 * a service that lost its mode but kept its list would go from an audit to refusals. */
void private_preload_clean_up(void)
{
    glob_t lists = {0};
    struct stat status;
    bool is_in_use = glob(format(LIST, "*"), 0, NULL, &lists) == 0;
    globfree(&lists);
    if (dry_run || is_in_use || lstat(MODE_MOUNT_POINT, &status) != 0 || status.st_size)
        return;
    const char *list = file_read(PRELOAD_FILE);
    if (list && *list)
        file_replace(PRELOAD_FILE, list);
    else if (lstat(PRELOAD_FILE, &status) == 0 && S_ISREG(status.st_mode))
        file_remove(PRELOAD_FILE);
    file_remove(MODE_MOUNT_POINT);
    rmdir(CONFIG_DIRECTORY);
}
