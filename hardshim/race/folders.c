/* The rule adopted-folder: a folder in a sticky shared one is used whoever made it. */
#include "hardshim/race/findings.h"

#include <string.h>

/* mkdir -p passes through the directories above the one that it is asked for. */
static bool is_argument_of_mkdir_p(const struct file_call *call)
{
    if (!program_is(call, "mkdir") || !has_argument(call, "-@(-parents|?([!-]*)p*)"))
        return false;
    for (const char *word = arguments_of(call->pid); *word; word += strlen(word) + 1)
        if (strcmp(basename(word), call->name->base) == 0)
            return true;
    return !call->exists;
}

/* An earlier open of the missing name with O_NOFOLLOW was reported as a read. The mkdir shows that
 * it was only a safe test for the folder, so that finding is withdrawn. */
static void withdraw_read(const struct file_call *mkdir)
{
    for (const struct file_call *call = mkdir->last_miss; call; call = call->last_miss)
        if (call->use == USE_OPEN && !call_follows(call))
            for (struct finding *finding = findings; finding; finding = finding->next)
                if (finding->call == call && !finding->names[1])
                    finding->is_certain = false;
}

void folders_note_mkdir(const struct file_call *call, bool adopts)
{
    struct name *name = call->last.name;
    withdraw_read(call);
    adopts |= is_argument_of_mkdir_p(call);
    bool is_old = call->last.is_own && !made_in_this_run(name) && !named_by_user(name);
    if (!call->exists || (is_old && (adopts || !mentioned_by_user(name))))
        name->create_finding = finding_add_candidate(RULE_ADOPTED_FOLDER, call, call->last, adopts);
}

/* A shell script has another process do the lstat, so for an old private folder any will do. */
static bool was_tested(const struct name *name, pid_t pid, bool is_old)
{
    struct stat status;
    if (lstat(name->text, &status) != 0 || (status.st_mode & (S_IWGRP | S_IWOTH)))
        return false;
    return history_has_lstat(name, is_old && !(status.st_mode & (S_IRWXG | S_IRWXO)) ? 0 : pid);
}

void folders_note_use(const struct file_call *call, struct weakness folder)
{
    struct finding *create_finding = folder.name->create_finding;
    if (create_finding && was_tested(folder.name, call->pid, false))
        create_finding->used_after_test = true;
    else if (create_finding)
        create_finding->used_untested = true;
    else if (!history_has_create(folder.name) && !mentioned_by_user(folder.name) &&
             !was_tested(folder.name, call->pid, true))
        finding_add(RULE_ADOPTED_FOLDER, call, folder, true);
}
