/* Keeps the process's memory of names up to date after a call has succeeded.
 *
 * Why it is safe: a miss or a look is forgotten only once the process has itself put something at
 * the name, or has moved to another directory. A restriction that cannot be recorded is logged.
 */
#include "libraceguard-lite/guard/notes.h"

#include "libraceguard-lite/guard/call.h"
#include "libraceguard-lite/guard/report.h"
#include "libraceguard-lite/names/last_refusal.h"
#include "libraceguard-lite/names/looks.h"
#include "libraceguard-lite/names/made.h"

#include <fcntl.h>

void note_created(struct name name)
{
    last_refusal_forget();
    misses_forget(name);
    made_remember_entry(name);
}

void note_opened(struct name name, int flags, int fd)
{
    if (fd >= 0)
        looks_forget_start(fd);
    if (flags & O_PATH)
        return;
    if (flags & (O_ACCMODE | O_TRUNC))
        last_refusal_forget();
    if (flags & O_CREAT)
        note_created(name);
    else
        misses_note_present(name);
}

static void report_not_inherited(int handle)
{
    report_unguarded((struct name){handle, ""},
                     "the restriction from an unfair link cannot be passed on to other programs");
}

/* In an audit an O_PATH descriptor is left as it is, and so never takes the mark. */
void note_handle(int handle, struct restriction restriction)
{
    if (!guard_is_on())
        return;
    if (handle == AT_FDCWD)
        looks_forget_start(AT_FDCWD);
    bool inherited = handle == AT_FDCWD ? restrict_working_directory(restriction)
                                        : restrict_descriptor(handle, restriction);
    if (!inherited && (handle == AT_FDCWD || settings()->raceguard_mode != RACEGUARD_AUDIT))
        report_not_inherited(handle);
}

void note_resources_set(uint64_t saved)
{
    if (!restrictions_restore(saved))
        report_not_inherited(AT_FDCWD);
}
