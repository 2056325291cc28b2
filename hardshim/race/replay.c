#include "hardshim/race/replay.h"

#include "hardshim/race/decoy.h"
#include "hardshim/race/finding.h"
#include "hardshim/race/given.h"
#include "hardshim/race/history.h"
#include "hardshim/race/table.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/path.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool under_guard;

static struct trial {
    struct finding *finding;
    const struct call *point; /* the link is planted just before this call */
    const char *planted;
    bool cannot_plant, is_written;

    /* What an earlier run left at the name is never replaced. It serves as the plant itself. */
    bool has_leftover, leftover_met, leftover_inspected, leftover_used;
} trial;

static void plant(const struct place *place)
{
    if (decoy_plant(place, trial.finding->call, under_guard)) {
        trial.planted = interned(place->name);
        return;
    }
    say("warning: cannot plant a link at %s: %m", quoted(place->name));
    trial.cannot_plant = true;
}

/* An lstat, for owner and mode, makes it safe to go on with an entry that is private. */
static void watch_leftover(const struct call *call, const struct place *place)
{
    const char *name = trial.finding->call->name;
    struct stat status;
    if (!path_is_under(place->name, name) || lstat(name, &status) != 0 || is_new(name))
        return;
    bool is_below = place->name[strlen(name)];
    bool is_look = call_is_check(call) || call->use == USE_REMOVE ||
                   (call->use == USE_OPEN && place->exists && S_ISDIR(place->inode.mode));
    bool is_used = is_below || (call_changes(call) && call_follows(call));
    trial.leftover_met = true;
    trial.leftover_inspected |= !is_below && call->use == USE_LOOK && !call_follows(call);
    if (is_used && !is_look)
        trial.leftover_used |= !trial.leftover_inspected || (status.st_mode & (S_IRWXG | S_IRWXO));
}

static void unplant(void)
{
    trial.is_written |= decoy_changed();
    decoy_unplant();
}

/* The link goes as soon as it has proved something, and before it can be renamed. From then on the
 * command runs as usual, and can put neither the link nor half of its work in a file's place. */
static enum answer on_call(const struct call *call)
{
    static struct place place;
    if (decoy_changed()) {
        unplant();
        return ANSWER_PROBE_AGAIN;
    }
    if (call->use == USE_LAUNCH || !place_of(call, &place))
        return ANSWER_GO_ON;
    if (trial.planted && call->use == USE_MOVE && path_is_under(trial.planted, place.name))
        unplant();
    if (trial.planted)
        return ANSWER_GO_ON;
    if (trial.has_leftover)
        watch_leftover(call, &place);
    if (call->uid != trial.point->uid || !history_matches(trial.point, call, &place) ||
        place.exists || !place.reached)
        return ANSWER_GO_ON;
    plant(&place);
    return ANSWER_PROBE_AGAIN;
}

/* Outside world-writable directories the guard may excuse a link of the directory's owner. An
 * attacker's link is never that, but ours is unless root gives it away; strict mode has no excuses.
 */
static enum outcome try_at(struct run *run, struct finding *finding, const struct call *point)
{
    struct stat status;
    bool strict = under_guard && geteuid() != 0 && !finding->weakness.by_all;
    setenv("RACEGUARD_STRICT", strict ? "1" : "0", true);
    trial =
        (struct trial){finding, point, .has_leftover = lstat(finding->call->name, &status) == 0};
    history_begin_replay();
    struct ending ending = runner_run(run, on_call);
    unplant();
    if (trial.planted && trial.planted != finding->call->name)
        decoy_discard();
    if (trial.planted)
        finding->planted = trial.planted;
    finding->is_certain |= trial.is_written || trial.leftover_used;
    if (trial.is_written)
        return WRITTEN;
    if (ending.timed_out)
        return TIMED_OUT;
    if (trial.cannot_plant)
        return NOT_PLANTED;
    return trial.planted || (trial.leftover_met && !finding->is_certain) ? SAFE : NOT_REACHED;
}

/* A program that creates exclusively may still use what its check finds there, as cp does. So the
 * checks come first; a link at the create itself only makes it fail. A check that picks a random
 * name would pick another. */
static void try_finding(struct run *run, struct finding *finding)
{
    const struct call *last = history_last_miss(finding->call);
    const struct call *checks[] = {last, history_first_miss(finding->call)};
    for (size_t i = 0; i < 2 && !finding->is_certain; i++) {
        if (!checks[i] || checks[i]->by_temp_maker || (i && checks[i] == last))
            continue;
        finding->outcome = try_at(run, finding, checks[i]);
        if (finding->is_certain || finding->outcome == TIMED_OUT)
            return;
    }
    finding->outcome = try_at(run, finding, finding->call);
}

/* Only root can give a link away. The guard lets a user's own link pass unless it has appeared
 * since a check, so other replays would say nothing about an attacker's. */
static bool guard_can_be_tried(const struct finding *finding)
{
    return geteuid() == 0 ||
           (!call_is_exclusive(finding->call) && history_last_miss(finding->call));
}

static size_t count_outputs(void)
{
    struct stat status;
    size_t count = 0;
    for (const struct call *call = history_first(); call; call = call->next)
        count += call->creates && lstat(call->name, &status) == 0;
    return count;
}

void replay_findings(struct run *run, bool guard, unsigned limit)
{
    size_t outputs = count_outputs();
    under_guard = guard;
    for (struct finding *finding = findings; finding; finding = finding->next) {
        if (finding->outcome != LISTED)
            continue;
        if (finding->is_known || finding_is_covered(finding) ||
            (guard && !guard_can_be_tried(finding))) {
            finding->outcome = NO_REPLAY;
        } else if (limit) {
            limit--;
            try_finding(run, finding);
        } else {
            finding->outcome = OVER_LIMIT;
        }
    }
    /* The command removed a file of its own, and then met our link where it would make it again. */
    if (count_outputs() < outputs)
        runner_run(run, NULL);
}
