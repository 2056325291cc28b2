#include "hardshim/race/folders.h"

#include "hardshim/race/history.h"
#include "hardshim/race/inputs.h"

#include <string.h>

/* mkdir -p passes through the directories above the one that it is asked for. */
static bool is_argument_of_mkdir_p(const struct file_call *call, const struct target *target)
{
    bool has_flag = false, is_asked = !target->exists;
    if (strcmp(basename(call->executable), "mkdir") != 0)
        return false;
    for (const char *word = arguments_of(call->pid); *word; word += strlen(word) + 1) {
        has_flag |= strcmp(word, "--parents") == 0 ||
                    (word[0] == '-' && word[1] != '-' && strchr(word, 'p'));
        is_asked |= strcmp(basename(word), basename(target->name)) == 0;
    }
    return has_flag && is_asked;
}

/* An earlier open of the missing name with O_NOFOLLOW was reported as a read. The mkdir shows that
 * it was only a safe test for the folder, so that finding is withdrawn. */
static void withdraw_read(const struct file_call *mkdir)
{
    for (const struct file_call *call = mkdir->earlier; call && call->misses; call = call->earlier)
        if (call->use == USE_OPEN && !call_follows(call))
            for (struct finding *finding = findings; finding; finding = finding->next)
                if (finding->call == call && !finding->names[1])
                    finding->is_certain = false;
}

struct finding *folders_note_mkdir(const struct file_call *call, const struct target *target)
{
    struct weakness last = target->last;
    withdraw_read(call);
    bool is_old = last.is_own && !made_in_this_run(last.name) && !named_by_user(last.name);
    bool is_certain = is_argument_of_mkdir_p(call, target) || call_is_plain_cp(call);
    if (target->exists && !(is_old && (is_certain || !mentioned_by_user(last.name, true))))
        return NULL;
    return finding_add_candidate(RULE_ADOPTED_FOLDER, call, last, is_certain);
}

/* A shell script has another process do the lstat, so for an old private folder any will do. */
static bool was_tested(const char *name, pid_t pid, bool is_old)
{
    struct stat status;
    if (lstat(name, &status) != 0 || (status.st_mode & (S_IWGRP | S_IWOTH)))
        return false;
    return history_has_lstat(name, is_old && !(status.st_mode & (S_IRWXG | S_IRWXO)) ? 0 : pid);
}

void folders_note_use(const struct file_call *call, struct weakness folder,
                      struct finding *create_finding)
{
    if (create_finding && was_tested(folder.name, call->pid, false))
        create_finding->used_after_test = true;
    else if (create_finding)
        create_finding->used_untested = true;
    else if (!history_has_create(folder.name) && !mentioned_by_user(folder.name, true) &&
             !was_tested(folder.name, call->pid, true))
        finding_add(RULE_ADOPTED_FOLDER, call, folder, true);
}
