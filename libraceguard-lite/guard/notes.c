#include "libraceguard-lite/guard/notes.h"

#include "libraceguard-lite/guard/call.h"
#include "libraceguard-lite/guard/report.h"
#include "libraceguard-lite/names/made.h"
#include "libraceguard-lite/names/refused.h"

#include <fcntl.h>

void note_created(struct name name)
{
    refused_forget();
    misses_forget(name);
    made_entry(name);
}

void note_opened(struct name name, int flags)
{
    if (flags & O_PATH)
        return;
    if (flags & (O_ACCMODE | O_CREAT | O_TRUNC))
        refused_forget();
    if (flags & O_CREAT)
        note_created(name);
}

void note_linked(struct name name, const char *text)
{
    misses_forget_below(name);
    if (!made_link(name, text))
        report_unguarded(name, "there is no room to remember that this program made the link");
}

void note_renamed_to(struct name name)
{
    misses_forget(name);
    misses_forget_below(name);
}

static void report_not_inherited(int handle)
{
    report_unguarded((struct name){handle, ""},
                     "a limit from an unfair link cannot be passed on to other programs");
}

void note_handle(int handle, struct limit limit)
{
    if (!guard_is_on())
        return;
    bool inherited;
    if (handle == AT_FDCWD)
        inherited = limit_working_directory(limit);
    else
        inherited = limit_descriptor(handle, limit);
    if (!inherited)
        report_not_inherited(handle);
}

void note_resources_set(uint64_t saved_limits)
{
    if (!limits_restore(saved_limits))
        report_not_inherited(AT_FDCWD);
}
