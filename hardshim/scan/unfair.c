/* Asks the race guard's own walk and rule about a link on disk. */
#include "hardshim/scan/scan.h"
#include "libraceguard-lite/guard/report.h"
#include "libraceguard-lite/guard/walker.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

void judge_start(void)
{
    clearenv();
    setenv(config_variable(KEY_MODE), "deny", true);
    settings_load();
}

/* Returns 0 or -errno. */
static int judge_write(const struct tree_entry *entry, int flags)
{
    const struct call call = {.name = {entry->directory, entry->name},
                              .goal = GOAL_TARGET,
                              .acts = ACT_WRITES,
                              .flags = flags};
    struct walk walk;
    struct walker *walker = walker_begin(&call, (struct facts){0}, &walk);
    if (!walker)
        return -ENOMEM;
    int error = walker_run(walker);
    /* Where a link such as /dev/stderr leads depends on the process that uses it. */
    bool is_judged = !error && !walker->walk->magic && rule_is_on(RULE_FOREIGN_LINK);
    while (is_judged && !name_is_allowed(call.name)) {
        const struct link *link = foreign_link_judge(&walker->facts).link;
        if (!link)
            break;
        add_link(link->name ? link->name : entry->path, link->target_name, link->owner);
        /* Pass this link, so that the rule names the next one. */
        walker->links[link - walker->links].rules = 0;
    }
    walker_end(walker);
    return error;
}

void judge_link(const struct tree_entry *entry)
{
    struct inode link;
    if (inode_at(entry->directory, entry->name, AT_SYMLINK_NOFOLLOW, &link) != 0 ||
        uid_is_trusted(link.owner))
        return;
    if (judge_write(entry, 0) == -ENOENT)
        judge_write(entry, O_CREAT);
}
