/* A call is safe if nobody else can swap a directory on its way, and its last name
 *  - lies where nobody else can write, or
 *  - is not followed: it is removed, renamed or created exclusively, or
 *  - is the caller's own in a sticky directory, and was made by this run, chosen by the user, or
 *    tested without following links.
 */
#include "hardshim/race/rules.h"

#include "hardshim/race/folders.h"
#include "hardshim/race/history.h"
#include "hardshim/race/inputs.h"
#include "hardshim/race/privileged_read.h"
#include "hardshim/race/readable.h"
#include "hardshim/race/table.h"
#include "hardshim/util/cli.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define DIGITS "0123456789"

bool rules_exposed_only;

/* Uid and directory -> the weakness on the way by which it was last opened or entered. */
static struct table handles;

/* Name -> the finding about its mkdir or exclusive create. */
static struct table create_findings;

/* Pid -> its last call that created something. */
static struct table last_creates;

/* A link can be planted only where nothing is. */
static void report(enum rule rule, const struct file_call *call, const struct target *target,
                   struct weakness weakness)
{
    if (target->parent_exists && !target->exists && call_changes(call) && call_follows(call))
        finding_add_candidate(rule, call, weakness, true);
    else
        finding_add(rule, call, weakness, true);
}

static void judge_read(const struct file_call *call, const struct target *target,
                       struct weakness weakness)
{
    if (weakness.world_writable && !named_by_user(weakness.name))
        report(RULE_SHARED_READ, call, target, weakness);
    else if (call->uid == 0 && !weakness.is_own && target->exists)
        privileged_read_note(call, weakness);
}

static const char *handle_key(const struct file_call *call, const char *directory)
{
    static char key[PATH_MAX + 16];
    snprintf(key, sizeof key, "%u %s", call->uid, directory);
    return key;
}

static struct weakness swappable_ancestor(const struct file_call *call, const struct target *target)
{
    const struct weakness *handle =
        call->base[0] ? table_get(&handles, handle_key(call, call->base)) : NULL;
    return target->ancestor.who || !handle ? target->ancestor : *handle;
}

/* Opening or entering a directory is no finding. But if another account could have redirected
 * that, later calls that start from the descriptor or working directory inherit the weakness. */
static void note_handle(const struct file_call *call, const struct target *target)
{
    struct weakness weakness = swappable_ancestor(call, target);
    if (!weakness.who && call_follows(call) && !target->last.is_own)
        weakness = target->last;
    struct weakness *handle = table_get(&handles, handle_key(call, target->name));
    if (!handle && weakness.who)
        table_set(&handles, handle_key(call, target->name), handle = keep(malloc(sizeof *handle)));
    if (handle)
        *handle = weakness;
}

static void judge_ancestor(const struct file_call *call, const struct target *target,
                           struct weakness ancestor)
{
    bool is_gone = !target->parent_exists && strcmp(ancestor.name, target->name) == 0;
    if (is_gone && call->use != USE_OPEN && call->use != USE_MKDIR && call->use != USE_CONNECT)
        return;
    if (call_changes(call))
        finding_add(RULE_SWAPPABLE_CHANGE, call, ancestor, true);
    else
        judge_read(call, target, ancestor);
}

static enum rule rule_for_change(const struct file_call *call, struct weakness last)
{
    bool is_shared = last.sticky || (last.world_writable && call->use == USE_OPEN);
    return is_shared ? RULE_SHARED_WRITE : RULE_SWAPPABLE_CHANGE;
}

static void judge_exclusive(const struct file_call *call, const struct target *target)
{
    struct weakness last = target->last;
    struct finding *create_finding = NULL;
    if (call->by_temp_library)
        return;
    if ((call->use == USE_OPEN || strstr(call->function, "mkfifo")) && !target->exists)
        create_finding =
            finding_add_candidate(rule_for_change(call, last), call, last, call_is_plain_cp(call));
    if (call->use == USE_MKDIR && last.sticky)
        create_finding = folders_note_mkdir(call, target);
    if (create_finding)
        table_set(&create_findings, last.name, create_finding);
}

/* The first stat or access, of those just before `create`, that would have accepted a link. */
static const struct file_call *existence_check(const struct file_call *create)
{
    const struct file_call *check = NULL;
    for (const struct file_call *call = create->earlier; call && call->misses; call = call->earlier)
        if (call->use == USE_PROBE_MISSING && call_follows(call) && !call->by_temp_library)
            check = call;
    return check;
}

/* "If it is missing, make it" trusts what is there, however safely it is made. mv also checks its
 * destination, but only when the new file is ready. */
static void judge_adopted_file(const struct file_call *call, struct weakness last)
{
    const struct file_call *create = call, *work = table_get(&last_creates, pid_key(call->pid));
    bool is_atomic = call->use == USE_REPLACE || strstr(call->function, "link") == call->function;
    bool is_read = call->use == USE_OPEN && !call_changes(call);
    while (is_read && create && !create->creates)
        create = create->earlier;
    const struct file_call *check = create ? existence_check(create) : NULL;
    if (!check || !last.world_writable || mentioned_by_user(last.name, true))
        return;
    struct finding *create_finding = table_get(&create_findings, last.name);
    if (is_atomic && (check->pid != call->pid || (work && work->number > check->number)))
        finding_add(RULE_ADOPTED_FILE, call, last, true);
    else if (is_read && create_finding && !create_finding->is_certain &&
             !strpbrk(basename(last.name), DIGITS))
        create_finding->superseded_by = finding_add(RULE_ADOPTED_FILE, call, last, true);
}

/* Whether the user chose this existing entry. A file that the command would otherwise have created
 * counts only if it is private, as one from mktemp(1) is. */
static bool is_users_choice(const struct file_call *call, const struct target *target)
{
    if (S_ISDIR(target->inode.mode))
        return mentioned_by_user(target->last.name, true);
    bool is_input = !(call->flags & O_CREAT);
    for (const struct file_call *earlier = call->earlier; earlier; earlier = earlier->earlier)
        is_input |= earlier->use == USE_OPEN && !call_changes(earlier);
    return named_by_user(target->last.name) &&
           (is_input || !(target->inode.mode & (S_IRWXG | S_IRWXO)));
}

/* A socket at a fixed name is unsafe even if this run has bound it: on another day the client may
 * connect while the server is down. */
static bool is_short_lived_name(const char *name)
{
    return history_has_temp_library(name) || named_by_user(name) || strpbrk(basename(name), DIGITS);
}

static void judge_last(const struct file_call *call, const struct target *target)
{
    struct weakness last = target->last;
    judge_adopted_file(call, last);
    if (call_is_exclusive(call)) {
        judge_exclusive(call, target);
        return;
    }
    /* O_NOFOLLOW keeps out a link, but not another account's file or FIFO. */
    bool is_careful_read = !call_changes(call) && (call->flags & (O_NONBLOCK | O_PATH));
    bool accepts_foreign_file = call->use == USE_OPEN && last.world_writable && !is_careful_read;
    if (!call_follows(call) && !accepts_foreign_file)
        return;
    if (last.is_own && (call->use != USE_CONNECT || is_short_lived_name(last.name)) &&
        (history_has_create(last.name) || is_users_choice(call, target) ||
         history_has_lstat(last.name, call->pid)))
        return;
    if (call_changes(call))
        report(rule_for_change(call, last), call, target, last);
    else
        judge_read(call, target, last);
}

/* For a change at a name of the caller's in a shared folder, or below one. */
static void judge_own_entry(const struct file_call *call, const struct target *target)
{
    bool is_below = !target->last.who;
    struct weakness own = is_below ? own_folder_in_shared(target->name, call->uid) : target->last;
    if (!own.who || named_by_user(own.name))
        return;
    struct finding *create_finding = table_get(&create_findings, own.name);
    if (is_below)
        folders_note_use(call, own, create_finding);
    if (call->use == USE_OPEN && call->creates &&
        (is_below ? create_finding || made_in_this_run(own.name) : call_is_exclusive(call)))
        readable_note_create(call, own, create_finding);
}

/* No care about symlinks helps where the file itself may be a hard link to one of root's. */
static void judge_hard_link(const struct file_call *call, const struct target *target)
{
    bool is_by_name = target->last.who && call_follows(call);
    if (call->uid == 0 && call->use == USE_ALTER && !is_by_name && S_ISREG(target->inode.mode) &&
        target->in_directory.who && !target->in_directory.is_own &&
        !history_has_create(target->name))
        finding_add(RULE_HARD_LINK, call, target->in_directory, true);
}

static bool private_check_applies(const struct target *target)
{
    return !rules_exposed_only && target->parent_exists && is_stand_in_for_tmp(target->directory) &&
           is_in_users_folder(target);
}

static bool is_worth_keeping(const struct file_call *call, const struct target *target)
{
    if (target->last.who || swappable_ancestor(call, target).who || history_of(target->name))
        return true;
    if (call->use == USE_PROBE_MISSING || call->use == USE_TEMP_NAME)
        return private_check_applies(target);
    return call_changes(call);
}

/* Through a link, these can only change a file's times or remove an empty folder. */
static bool is_harmless(const struct file_call *call)
{
    return strstr(call->function, "utime") || strcmp(call->function, "rmdir") == 0;
}

static void judge_use(const struct file_call *call, const struct target *target)
{
    struct weakness ancestor = swappable_ancestor(call, target);
    if (ancestor.who) {
        judge_ancestor(call, target, ancestor);
        return;
    }
    if (target->last.who)
        judge_last(call, target);
    else if (call->use == USE_OPEN && call->creates && call_follows(call) &&
             history_last_miss(call) && private_check_applies(target))
        report(RULE_PRIVATE_CHECK, call, target, (struct weakness){.name = call->name});
    judge_hard_link(call, target);
    readable_note_change(call);
    if (call_changes(call) && call->use != USE_REMOVE)
        judge_own_entry(call, target);
}

enum answer rules_apply(const struct file_call *received)
{
    static struct target target;
    if (!target_of(received, &target))
        return ANSWER_GO_ON;
    bool is_directory = (received->flags & O_DIRECTORY) || S_ISDIR(target.inode.mode);
    if (received->use == USE_OPEN && is_directory) {
        note_handle(received, &target);
        /* cp looks for its destination in this ancestor, and the JVM tests its folder. */
        if (target.last.who && (!target.exists || !call_follows(received)))
            history_keep(received, &target);
        return ANSWER_GO_ON;
    }
    if (received->use == USE_OPEN && !call_changes(received))
        readable_note_read(received, &target);
    if (!is_worth_keeping(received, &target))
        return ANSWER_GO_ON;
    const struct file_call *call = history_keep(received, &target);
    if (!call_is_check(call) && !is_harmless(call))
        judge_use(call, &target);
    if (call->creates)
        table_set(&last_creates, pid_key(call->pid), call);
    return ANSWER_GO_ON;
}
