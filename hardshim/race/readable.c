/* The rule readable-data: every account can read private data in a shared folder.
 *
 * We cannot see what data means, so it counts as private if
 *  - its writer, or a child of its writer, has read a file that others cannot, or
 *  - it is a temporary file of Java's, which java.io.File makes world-readable unasked, or
 *  - it is left behind in a folder that the command made, and is no copy.
 * A chmod that opens the file or its folder to others shows that it is meant to be public.
 */
#include "hardshim/race/findings.h"

static struct new_file {
    const struct file_call *call;
    struct weakness own;
    struct finding *finding;
    struct new_file *next;
} * files;

void readable_note_read(const struct file_call *call)
{
    if (S_ISREG(call->inode.mode) && !(call->inode.mode & S_IROTH) &&
        !made_in_this_run(call->name)) {
        process_of(call->pid)->has_read_private_file = true;
        process_of(parent_of(call->pid))->has_read_private_file = true;
    }
}

/* Only folders that this run made count. An older private one is taken for a test's scratch folder,
 * which would not be there in real use. */
static bool others_can_reach(const struct name *name)
{
    struct stat status;
    while ((name = name->parent) && made_in_this_run(name))
        if (stat(name->text, &status) != 0 || !(status.st_mode & S_IXOTH))
            return false;
    return true;
}

void readable_note_create(const struct file_call *call, struct weakness own)
{
    if (!own.world_writable || !(call->mode & S_IROTH) || !others_can_reach(call->name) ||
        mentioned_by_user(own.name))
        return;
    struct new_file *file = keep(malloc(sizeof *file));
    *file = (struct new_file){call, own, finding_add(RULE_READABLE_DATA, call, own, false), files};
    file->finding->superseded_by = own.name->create_finding;
    call->name->new_file = files = file;
}

/* Java puts a random number or the time in such a name. */
static bool is_java_temp_file(const struct new_file *file)
{
    return file->finding->site.language == LANGUAGE_JAVA &&
           matches("*[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]*", file->own.name->base);
}

void readable_check(const struct new_file *file, bool is_left_behind)
{
    struct stat status;
    const struct file_call *call = file->call;
    /* Copiers and unpackers create exclusively, with the mode of the original. */
    bool is_private = process_of(call->pid)->has_read_private_file || is_java_temp_file(file) ||
                      (is_left_behind && file->own.name != call->name && !call_is_exclusive(call));
    if (file->finding->is_certain || !is_private || call->name->is_public ||
        file->own.name->is_public || lstat(call->name->text, &status) != 0 ||
        !S_ISREG(status.st_mode) || !(status.st_mode & S_IROTH) || status.st_size == 0 ||
        !others_can_reach(call->name))
        return;
    file->finding->is_certain = true;
    file->finding->call = call;
    file->finding->weakness = file->own;
}

void readable_check_leftovers(void)
{
    for (const struct new_file *file = files; file; file = file->next)
        readable_check(file, true);
}
