/* A call is safe if nobody else can swap a directory on its way, and its last name
 *  - lies where nobody else can write, or
 *  - is not followed: it is removed, renamed or created exclusively, or
 *  - is the caller's own in a sticky directory, and was made by this run, chosen by the user, or
 *    tested without following links.
 */
#include "hardshim/race/findings.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* A link can be planted only where nothing is. */
static void report(enum rule rule, const struct file_call *call, struct weakness weakness)
{
    if (call->parent_exists && !call->exists && call_changes(call) && call_follows(call))
        finding_add_candidate(rule, call, weakness, true);
    else
        finding_add(rule, call, weakness, true);
}

/* Such a program passes on nothing of what it reads. */
static bool discards_content(const struct file_call *call)
{
    if (program_is(call, "grep"))
        return has_argument(call, "@(--quiet|-*([a-zA-Z])[qclL]*([a-zA-Z]))");
    return program_is(call, "@(cmp|wc|*sum)");
}

/* One fix covers all of root's uses of a file. So a read is reported only if it is the first, and
 * root has not written the file in the same way. */
static void judge_privileged_read(const struct file_call *call, struct weakness weakness)
{
    if (call->name->was_written_by_root)
        return;
    if (call->name->read_finding)
        call->name->read_finding->repeats++;
    else if (!discards_content(call))
        call->name->read_finding = finding_add(RULE_PRIVILEGED_READ, call, weakness, true);
}

static void judge_read(const struct file_call *call, struct weakness weakness)
{
    if (weakness.world_writable && !named_by_user(weakness.name))
        report(RULE_SHARED_READ, call, weakness);
    else if (call->uid == 0 && !weakness.is_own && call->exists)
        judge_privileged_read(call, weakness);
}

/* The weakness on the way by which the caller's account last opened or entered a directory. */
static struct weakness *handle_of(const struct file_call *call, const char *directory)
{
    static void *handles;
    return table_at(&handles, format("%u %s", call->uid, directory), sizeof(struct weakness));
}

static struct weakness swappable_ancestor(const struct file_call *call)
{
    return call->ancestor.who || !call->base[0] ? call->ancestor : *handle_of(call, call->base);
}

/* Opening or entering a directory is no finding. But if another account could have redirected
 * that, later calls that start from the descriptor or working directory inherit the weakness. */
static void note_handle(const struct file_call *call)
{
    struct weakness weakness = swappable_ancestor(call);
    if (!weakness.who && call_follows(call) && !call->last.is_own)
        weakness = call->last;
    *handle_of(call, call->name->text) = weakness;
    /* cp looks for its destination in this way, and the JVM tests its folder. */
    if (call->last.who && (!call->exists || !call_follows(call)))
        history_keep(call);
}

static void judge_ancestor(const struct file_call *call, struct weakness ancestor)
{
    bool is_gone = !call->parent_exists && ancestor.name == call->name;
    if (is_gone && call->use != USE_OPEN && call->use != USE_MKDIR && call->use != USE_CONNECT)
        return;
    if (call_changes(call))
        finding_add(RULE_SWAPPABLE_CHANGE, call, ancestor, true);
    else
        judge_read(call, ancestor);
}

static enum rule rule_for_change(const struct file_call *call)
{
    bool is_shared = call->last.sticky || (call->last.world_writable && call->use == USE_OPEN);
    return is_shared ? RULE_SHARED_WRITE : RULE_SWAPPABLE_CHANGE;
}

/* Unless an option spares the destination, cp's O_EXCL protects nothing: cp uses it only if it
 * found the name missing, and otherwise writes to whatever is there. */
static void judge_exclusive(const struct file_call *call)
{
    if (call->by_temp_library)
        return;
    bool is_plain_cp =
        program_is(call, "cp") && !has_argument(call, "-@(-rem|-no-c|-back|?([!-]*)[bn])*");
    if (call->use == USE_MKDIR && call->last.sticky)
        folders_note_mkdir(call, is_plain_cp);
    else if ((call->use == USE_OPEN || strstr(call->function, "mkfifo")) && !call->exists)
        call->last.name->create_finding =
            finding_add_candidate(rule_for_change(call), call, call->last, is_plain_cp);
}

static bool is_numbered(const struct name *name)
{
    return strpbrk(name->base, "0123456789");
}

/* "If it is missing, make it" trusts what is there, however safely it is made. mv also checks its
 * destination, but only when the new file is ready. */
static void judge_adopted_file(const struct file_call *call)
{
    struct weakness last = call->last;
    const struct file_call *create = call_only_reads(call) ? call->name->last_create : call;
    const struct file_call *check = create ? create->first_check : NULL;
    if (!check || !last.world_writable || mentioned_by_user(last.name))
        return;
    const struct file_call *previous_create = process_of(call->pid)->last_create;
    struct finding *undecided = last.name->create_finding;
    bool is_atomic = call->use == USE_REPLACE || matches("link*", call->function);
    if (is_atomic &&
        (check->pid != call->pid || (previous_create && previous_create->number > check->number)))
        finding_add(RULE_ADOPTED_FILE, call, last, true);
    else if (call_only_reads(call) && undecided && !undecided->is_certain &&
             !is_numbered(last.name))
        undecided->superseded_by = finding_add(RULE_ADOPTED_FILE, call, last, true);
}

/* Whether the user chose this existing entry. A file that the command would otherwise have created
 * counts only if it is private, as one from mktemp(1) is. */
static bool is_users_choice(const struct file_call *call)
{
    if (S_ISDIR(call->inode.mode))
        return mentioned_by_user(call->last.name);
    bool is_input = !(call->flags & O_CREAT) || call->name->was_read;
    return named_by_user(call->last.name) &&
           (is_input || !(call->inode.mode & (S_IRWXG | S_IRWXO)));
}

/* A socket at a fixed name is unsafe even if this run has bound it: on another day the client may
 * connect while the server is down. */
static bool is_safe_own_entry(const struct file_call *call)
{
    const struct name *name = call->last.name;
    bool is_fixed = !name->by_temp_library && !named_by_user(name) && !is_numbered(name);
    if (!call->last.is_own || (call->use == USE_CONNECT && is_fixed))
        return false;
    return history_has_create(name) || is_users_choice(call) || history_has_lstat(name, call->pid);
}

static void judge_last(const struct file_call *call)
{
    /* O_NOFOLLOW keeps out a link, but not another account's file or FIFO. */
    bool is_careful_read = !call_changes(call) && (call->flags & (O_NONBLOCK | O_PATH));
    bool accepts_foreign_file =
        call->use == USE_OPEN && call->last.world_writable && !is_careful_read;
    judge_adopted_file(call);
    if (call_is_exclusive(call))
        judge_exclusive(call);
    else if ((!call_follows(call) && !accepts_foreign_file) || is_safe_own_entry(call))
        return;
    else if (call_changes(call))
        report(rule_for_change(call), call, call->last);
    else
        judge_read(call, call->last);
}

/* For a change at a name of the caller's in a shared folder, or below one. */
static void judge_own_entry(const struct file_call *call)
{
    bool is_below = !call->last.who;
    struct weakness own = is_below ? own_folder_in_shared(call) : call->last;
    if (!own.who || named_by_user(own.name))
        return;
    if (is_below)
        folders_note_use(call, own);
    if (call->use == USE_OPEN && call->creates &&
        (is_below ? own.name->create_finding || made_in_this_run(own.name)
                  : call_is_exclusive(call)))
        readable_note_create(call, own);
}

/* No care about symlinks helps where the file itself may be a hard link to one of root's. */
static void judge_hard_link(const struct file_call *call)
{
    bool is_by_name = call->last.who && call_follows(call);
    if (call->uid == 0 && call->use == USE_ALTER && !is_by_name && S_ISREG(call->inode.mode) &&
        call->in_directory.who && !call->in_directory.is_own && !history_has_create(call->name))
        finding_add(RULE_HARD_LINK, call, call->in_directory, true);
}

static bool is_system_directory(const char *path)
{
    return matches("/?(@(bin|boot|dev|etc|lib|lib32|lib64|opt|proc|run|sbin|sys|usr|var)?(/*))",
                   path) &&
           !matches("/@(var/tmp|dev/shm)?(/*)", path);
}

/* A link will be planted in the folder, so that must be the user's, and older than the run. */
static bool private_check_applies(const struct file_call *call)
{
    struct stat status;
    const char *folder = call->directory->text;
    return !race.exposed_only && call->parent_exists && is_stand_in_for_tmp(call->directory) &&
           stat(folder, &status) == 0 && !(status.st_uid == 0 && is_system_directory(folder)) &&
           eaccess(folder, W_OK | X_OK) == 0 && !made_in_this_run(call->directory);
}

static bool is_worth_keeping(const struct file_call *call)
{
    if (call->last.who || swappable_ancestor(call).who || call->name->last_call)
        return true;
    if (call->use == USE_PROBE_MISSING || call->use == USE_TEMP_NAME)
        return private_check_applies(call);
    return call_changes(call);
}

static void judge_use(const struct file_call *call)
{
    struct weakness ancestor = swappable_ancestor(call);
    if (ancestor.who) {
        judge_ancestor(call, ancestor);
        return;
    }
    if (call->last.who)
        judge_last(call);
    else if (call->use == USE_OPEN && call->creates && call_follows(call) && call->last_miss &&
             private_check_applies(call))
        report(RULE_PRIVATE_CHECK, call, (struct weakness){.name = call->name});
    judge_hard_link(call);
    /* A removal, a rename or a chmod is the last chance to see a new file as it was. */
    if (call->name->new_file && call->use != USE_OPEN)
        readable_check(call->name->new_file, false);
    if (call_changes(call) && call->use != USE_REMOVE)
        judge_own_entry(call);
}

enum answer rules_apply(struct file_call *received)
{
    if (!call_resolve(received))
        return ANSWER_GO_ON;
    if (received->use == USE_OPEN &&
        ((received->flags & O_DIRECTORY) || S_ISDIR(received->inode.mode))) {
        note_handle(received);
        return ANSWER_GO_ON;
    }
    if (call_only_reads(received))
        readable_note_read(received);
    if (!is_worth_keeping(received))
        return ANSWER_GO_ON;
    const struct file_call *call = history_keep(received);
    /* Through a link, these can only change a file's times or remove an empty folder. */
    bool is_harmless = matches("@(*utime*|rmdir)", call->function);
    if (!call_is_check(call) && !is_harmless)
        judge_use(call);
    if (call->creates)
        process_of(call->pid)->last_create = call;
    return ANSWER_GO_ON;
}
