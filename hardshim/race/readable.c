/* We cannot see what data means, so it counts as private if
 *  - its writer, or a child of its writer, has read a file that others cannot, or
 *  - it is a temporary file of Java's, which java.io.File makes world-readable unasked, or
 *  - it is left behind in a folder that the command made, and is no copy.
 * A chmod that opens the file or its folder to others shows that it is meant to be public.
 */
#include "hardshim/race/readable.h"

#include "hardshim/race/history.h"
#include "hardshim/race/inputs.h"
#include "hardshim/race/name.h"
#include "hardshim/race/table.h"
#include "hardshim/util/cli.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

static struct new_file {
    const struct file_call *call;
    struct weakness own;
    struct finding *finding;
    struct new_file *next;
} * files;

static struct table files_by_name, pids_that_read_private_files;

void readable_note_read(const struct file_call *call, const struct target *target)
{
    if (target->exists && S_ISREG(target->inode.mode) && !(target->inode.mode & S_IROTH) &&
        !made_in_this_run(target->name)) {
        table_set(&pids_that_read_private_files, pid_key(call->pid), "");
        table_set(&pids_that_read_private_files, pid_key(parent_of(call->pid)), "");
    }
}

/* Only folders that this run made count. An older private one is taken for a test's scratch folder,
 * which would not be there in real use. */
static bool others_can_reach(const char *name)
{
    char above[PATH_MAX];
    struct stat status;
    snprintf(above, sizeof above, "%s", name);
    while (cut_last_component(above) && made_in_this_run(above))
        if (stat(above, &status) != 0 || !(status.st_mode & S_IXOTH))
            return false;
    return true;
}

void readable_note_create(const struct file_call *call, struct weakness own,
                          const struct finding *create_finding)
{
    if (!own.world_writable || !(call->mode & S_IROTH) || !others_can_reach(call->name) ||
        mentioned_by_user(own.name, true))
        return;
    struct new_file *file = keep(malloc(sizeof *file));
    *file = (struct new_file){call, own, finding_add(RULE_READABLE_DATA, call, own, false), files};
    file->finding->superseded_by = create_finding;
    table_set(&files_by_name, call->name, files = file);
}

static bool was_made_public(const char *name)
{
    for (const struct file_call *call = history_of(name); call; call = call->earlier)
        if (strstr(call->function, "chmod"))
            return call->mode & S_IRWXO;
    return false;
}

/* Java puts a random number or the time in such a name. */
static bool is_java_temp_file(const struct new_file *file)
{
    return file->finding->site.language == LANGUAGE_JAVA &&
           fnmatch("*[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]*", basename(file->own.name),
                   0) == 0;
}

static void check(const struct new_file *file, bool is_left_behind)
{
    struct stat status;
    const struct file_call *call = file->call;
    /* Copiers and unpackers create exclusively, with the mode of the original. */
    bool is_private = table_get(&pids_that_read_private_files, pid_key(call->pid)) ||
                      is_java_temp_file(file) ||
                      (is_left_behind && file->own.name != call->name && !call_is_exclusive(call));
    if (file->finding->is_certain || !is_private || was_made_public(call->name) ||
        was_made_public(file->own.name) || lstat(call->name, &status) != 0 ||
        !S_ISREG(status.st_mode) || !(status.st_mode & S_IROTH) || status.st_size == 0 ||
        !others_can_reach(call->name))
        return;
    file->finding->is_certain = true;
    file->finding->call = call;
    file->finding->weakness = file->own;
}

void readable_note_change(const struct file_call *call)
{
    const struct new_file *file = table_get(&files_by_name, call->name);
    if (file && call->use != USE_OPEN)
        check(file, false);
}

void readable_check_leftovers(void)
{
    for (const struct new_file *file = files; file; file = file->next)
        check(file, true);
}
