/* --prove: runs the command again for each finding, with a link to a decoy planted at the name. */
#include "hardshim/race/runs.h"
#include "hardshim/util/children.h"
#include "hardshim/util/path.h"

#include <fcntl.h>
#include <unistd.h>

static struct trial {
    struct finding *finding;
    const struct file_call *point; /* the link is planted just before this call */
    const struct name *planted;
    bool cannot_plant, is_written, is_read;

    /* What an earlier run left at the name is never replaced. It serves as the plant itself. */
    bool has_leftover, leftover_seen, leftover_inspected, leftover_used;
} trial;

/* Notes whether the command uses what the first run left. That is safe only if the entry is
 * private, and the command has first checked it with lstat. */
static void watch_leftover(const struct file_call *call)
{
    const struct name *name = trial.finding->call->name;
    struct stat status;
    if (!path_is_under(call->name->text, name->text) || lstat(name->text, &status) != 0 ||
        made_in_this_run(name))
        return;
    bool is_below = call->name != name;
    bool is_harmless = call_is_check(call) || call->use == USE_REMOVE ||
                       (call->use == USE_OPEN && S_ISDIR(call->inode.mode));
    bool is_used = is_below || (call_changes(call) && call_follows(call));
    trial.leftover_seen = true;
    trial.leftover_inspected |= !is_below && call->use == USE_PROBE_FOUND && !call_follows(call);
    if (is_used && !is_harmless)
        trial.leftover_used |= !trial.leftover_inspected || (status.st_mode & (S_IRWXG | S_IRWXO));
}

static void unplant(void)
{
    trial.is_written |= decoy_changed();
    decoy_unplant();
}

static enum answer decide(struct file_call *call)
{
    const struct file_call *create = trial.finding->call, *move = create->name->last_move;
    if (!call_resolve(call))
        return ANSWER_GO_ON;
    /* The command would take the empty decoy for its data, so it must not go on. Under the guard
     * it has to, for a write-through may follow; it then finds no file. */
    if (call_only_reads(call) && !(call->flags & (O_PATH | O_DIRECTORY)) &&
        decoy_is(&call->inode)) {
        trial.is_read = true;
        unplant();
        return race.guard ? ANSWER_GO_ON : ANSWER_STOP;
    }
    /* Unless the first run renamed its new file, a rename only moves our link out of the way. */
    if (trial.planted && call->use == USE_MOVE &&
        path_is_under(trial.planted->text, call->name->text)) {
        trial.is_read |= move && move->number > create->number;
        unplant();
    }
    if (!backup_before(call)) {
        say("warning: a replay was stopped, as %s cannot be saved first: %m",
            quoted(call->name->text));
        trial.cannot_plant = true;
        return ANSWER_STOP;
    }
    if (trial.planted)
        return ANSWER_GO_ON;
    if (trial.has_leftover)
        watch_leftover(call);
    if (call->uid != trial.point->uid || !history_matches(trial.point, call, run_count) ||
        call->exists || !call->parent_exists)
        return ANSWER_GO_ON;
    if (decoy_plant(call->name, create)) {
        trial.planted = call->name;
    } else {
        say("warning: cannot plant a link at %s: %m", quoted(call->name->text));
        trial.cannot_plant = true;
    }
    return ANSWER_PROBE_AGAIN;
}

/* The link goes as soon as it has proved something, and before it can be renamed. From then on the
 * command runs as usual, and can put neither the link nor half of its work in a file's place. */
static enum answer on_call(struct file_call *call)
{
    if (!decoy_changed())
        return decide(call);
    unplant();
    return decide(call) == ANSWER_STOP ? ANSWER_STOP : ANSWER_PROBE_AGAIN;
}

/* Also at exit, for a replay that is interrupted. */
static void undo_replay(void)
{
    kill_descendants();
    unplant();
    backup_restore();
}

/* Whether a replay could plant a link although the last run left something at the name: the
 * command removes that first, or will choose another name. */
static bool is_free_in_next_run(const struct finding *finding)
{
    const struct file_call *removal = finding->call->name->first_removal;
    return finding->name_varies || (removal && removal->number < finding->call->number);
}

/* Outside world-writable directories, the guard follows a link that the directory's owner made.
 * Only root can give our link another owner, so for other users the guard's strict mode stands in.
 */
static enum outcome try_at(struct finding *finding, const struct file_call *point)
{
    runner_reset();
    struct stat status;
    bool has_leftover = lstat(finding->call->name->text, &status) == 0;
    if (has_leftover && finding->is_certain && !is_free_in_next_run(finding))
        return NOT_REACHED;
    bool strict = race.guard && geteuid() != 0 && !finding->weakness.world_writable;
    setenv("RACEGUARD_STRICT", strict ? "1" : "0", true);
    trial = (struct trial){finding, point, .has_leftover = has_leftover};
    struct run_result ending = runner_run(on_call);
    unplant();
    /* A command that simply wrote through the link has done its usual work. Any other met a failing
     * call or the first run's results, and may have gone on to destroy good data. */
    if (trial.is_written && !trial.is_read && !trial.cannot_plant && !ending.timed_out &&
        !ending.status && !call_is_exclusive(finding->call))
        backup_discard();
    else
        backup_restore();
    if (trial.planted && trial.planted != finding->call->name)
        decoy_discard();
    if (trial.planted)
        finding->planted = trial.planted->text;
    finding->is_certain |= trial.is_written || trial.is_read || trial.leftover_used;
    if (trial.is_written)
        return WRITTEN;
    if (trial.is_read)
        return READ;
    if (ending.timed_out)
        return TIMED_OUT;
    if (trial.cannot_plant)
        return NOT_PLANTED;
    return trial.planted || (trial.leftover_seen && !finding->is_certain) ? SAFE : NOT_REACHED;
}

/* A program that creates exclusively may still use what its check finds there, as cp does. So the
 * checks come first; a link at the create itself only makes it fail. A check that picks a random
 * name would pick another. */
static void try_finding(struct finding *finding)
{
    const struct file_call *last = finding->call->last_miss, *first = last;
    while (first && first->last_miss)
        first = first->last_miss;
    const struct file_call *checks[] = {last, first == last ? NULL : first};
    bool was_certain = finding->is_certain;
    bool by_cp = program_is(finding->call, "cp");
    for (size_t i = 0; i < 2 && (!was_certain || by_cp); i++) {
        if (!checks[i] || checks[i]->by_temp_library)
            continue;
        finding->outcome = try_at(finding, checks[i]);
        if (finding->is_certain != was_certain || finding->outcome == WRITTEN ||
            finding->outcome == TIMED_OUT)
            return;
    }
    finding->outcome = try_at(finding, finding->call);
}

/* Only root can give a link away. The guard lets a user's own link pass unless it has appeared
 * since a check, so other replays would say nothing about an attacker's. */
static bool guard_can_be_tried(const struct finding *finding)
{
    return geteuid() == 0 || (!call_is_exclusive(finding->call) && finding->call->last_miss);
}

static size_t count_outputs(void)
{
    struct stat status;
    size_t count = 0;
    for (const struct file_call *call = first_call; call; call = call->next)
        count += call->creates && lstat(call->name->text, &status) == 0;
    return count;
}

void replay_findings(void)
{
    unsigned limit = race.max_runs;
    size_t outputs = count_outputs();
    atexit(undo_replay);
    for (struct finding *finding = findings; finding; finding = finding->next) {
        if (finding->outcome != LISTED)
            continue;
        if (finding->is_known || finding_is_superseded(finding) ||
            (finding_tests_its_folder(finding) && access(finding->call->name->text, F_OK) == 0) ||
            (race.guard && !guard_can_be_tried(finding))) {
            finding->outcome = NO_REPLAY;
        } else if (limit) {
            limit--;
            try_finding(finding);
        } else {
            finding->outcome = OVER_LIMIT;
        }
    }
    /* The command removed a file of its own, and then met our link where it would make it again. */
    if (count_outputs() < outputs) {
        runner_reset();
        runner_run(NULL);
    }
}
