/* A call is safe if nobody else can swap a directory on its way, and its last name
 *  - lies where nobody else can write, or
 *  - is not followed: it is removed, renamed or created exclusively, or
 *  - is in a sticky directory, and was made by this run or chosen by the user.
 */
#include "hardshim/race/judge.h"

#include "hardshim/race/finding.h"
#include "hardshim/race/given.h"
#include "hardshim/race/history.h"
#include "hardshim/race/table.h"
#include "hardshim/util/cli.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

bool judge_exposed_only;

/* Directory -> the weakness on the way by which it was last opened or entered. */
static struct table handles;

/* Name -> the finding about its mkdir or exclusive create. */
static struct table makers;

/* Processes that have read a private file, or whose child has. */
static struct table confidants;

/* A decoy can be planted only where nothing is. */
static struct finding *report(enum kind kind, const struct call *call, const struct place *place,
                              struct weakness weakness, bool is_certain)
{
    struct finding *finding = finding_add(kind, call, weakness, is_certain);
    bool takes_link = place->reached && !place->exists && call_changes(call) && call_follows(call);
    if (finding->call == call && (takes_link || !is_certain || call->use == USE_MKDIR))
        finding->outcome = LISTED;
    return finding;
}

static void judge_read(const struct call *call, const struct place *place, struct weakness weakness)
{
    if (weakness.by_all && !is_given(weakness.name))
        report(KIND_SHARED_READ, call, place, weakness, true);
    else if (call->uid == 0 && !weakness.ours && (place->exists || !weakness.by_all))
        report(KIND_PRIVILEGED_READ, call, place, weakness, true);
}

static struct weakness way_of(const struct call *call, const struct place *place)
{
    const struct weakness *handle = call->base[0] ? table_get(&handles, call->base) : NULL;
    return place->way.who || !handle ? place->way : *handle;
}

/* Looking into a directory harms nobody. What is then done through the handle is judged. */
static void note_handle(const struct call *call, const struct place *place)
{
    struct weakness weakness = way_of(call, place);
    if (!weakness.who && call_follows(call) && !place->last.ours)
        weakness = place->last;
    struct weakness *handle = table_get(&handles, place->name);
    if (!handle && weakness.who)
        table_set(&handles, place->name, handle = keep(malloc(sizeof *handle)));
    if (handle)
        *handle = weakness;
}

static void judge_way(const struct call *call, const struct place *place, struct weakness way)
{
    bool is_gone = !place->reached && strcmp(way.name, place->name) == 0;
    if (is_gone && call->use != USE_OPEN && call->use != USE_MKDIR && call->use != USE_CONNECT)
        return;
    if (call_changes(call))
        finding_add(KIND_SWAPPABLE_CHANGE, call, way, true);
    else
        judge_read(call, place, way);
}

/* mkdir -p passes through the directories above the one that it is asked for. */
static bool is_asked_of_mkdir_p(const struct call *call, const struct place *place)
{
    bool has_flag = false, is_asked = !place->exists;
    if (strcmp(basename(call->executable), "mkdir") != 0)
        return false;
    for (const char *word = arguments_of(call->pid); *word; word += strlen(word) + 1) {
        has_flag |= strcmp(word, "--parents") == 0 ||
                    (word[0] == '-' && word[1] != '-' && strchr(word, 'p'));
        is_asked |= strcmp(basename(word), basename(place->name)) == 0;
    }
    return has_flag && is_asked;
}

static enum kind kind_of_change(const struct call *call, struct weakness last)
{
    bool is_shared = last.sticky || (last.by_all && call->use == USE_OPEN);
    return is_shared ? KIND_SHARED_WRITE : KIND_SWAPPABLE_CHANGE;
}

static void judge_exclusive(const struct call *call, const struct place *place)
{
    struct weakness last = place->last;
    struct finding *maker = NULL;
    if (call->by_temp_maker)
        return;
    if ((call->use == USE_OPEN || strstr(call->function, "mkfifo")) && !place->exists)
        maker = report(kind_of_change(call, last), call, place, last, false);
    if (call->use == USE_MKDIR && last.sticky) {
        bool is_old = last.ours && !is_new(last.name) && !is_given(last.name);
        bool is_certain = is_asked_of_mkdir_p(call, place);
        if (!place->exists || (is_old && (is_certain || !is_mentioned(last.name, true))))
            maker = report(KIND_ADOPTED_FOLDER, call, place, last, is_certain);
    }
    if (maker)
        table_set(&makers, last.name, maker);
}

static bool was_put_there(const char *name)
{
    for (const struct call *call = history_of(name); call; call = call->earlier)
        if (call->creates)
            return true;
    return is_new(name);
}

/* An old file that the command would have created is safe only if it is private, as mktemp's. */
static bool is_users_choice(const struct call *call, const struct place *place)
{
    if (S_ISDIR(place->inode.mode))
        return is_mentioned(place->last.name, true);
    return is_given(place->last.name) &&
           (!(call->flags & O_CREAT) || !(place->inode.mode & (S_IRWXG | S_IRWXO)));
}

/* A client connects to a fixed name also when the server that we saw bind it is not running. */
static bool is_passing_name(const char *name)
{
    for (const struct call *call = history_of(name); call; call = call->earlier)
        if (call->by_temp_maker)
            return true;
    return is_given(name) || strpbrk(basename(name), "0123456789");
}

static void judge_last(const struct call *call, const struct place *place)
{
    struct weakness last = place->last;
    if (call_is_exclusive(call)) {
        judge_exclusive(call, place);
        return;
    }
    /* O_NOFOLLOW keeps out a link, but not another account's file or FIFO. */
    bool is_careful_read = !call_changes(call) && (call->flags & (O_NONBLOCK | O_PATH));
    bool takes_their_file = call->use == USE_OPEN && last.by_all && !is_careful_read;
    if (!call_follows(call) && !takes_their_file)
        return;
    if (last.ours && (call->use != USE_CONNECT || is_passing_name(last.name)) &&
        (was_put_there(last.name) || is_users_choice(call, place)))
        return;
    if (call_changes(call))
        report(kind_of_change(call, last), call, place, last, true);
    else
        judge_read(call, place, last);
}

/* Whether the command has seen, by lstat, that nobody else has this directory. */
static bool was_found_private(const char *name)
{
    struct stat status;
    for (const struct call *call = history_of(name); call; call = call->earlier)
        if (call->use == USE_LOOK && !call_follows(call))
            return lstat(name, &status) == 0 && !(status.st_mode & (S_IRWXG | S_IRWXO));
    return false;
}

/* For a new file, or a change, in a directory of ours that lies in a shared one. */
static void judge_foothold(const struct call *call, const struct place *place)
{
    struct weakness foothold = place->last;
    if (!foothold.who)
        foothold = place_foothold(place->name, call->uid);
    if (!foothold.who || is_given(foothold.name))
        return;
    struct finding *maker = table_get(&makers, foothold.name);
    if (!place->last.who && !maker && !was_put_there(foothold.name) &&
        !is_mentioned(foothold.name, true) && !was_found_private(foothold.name))
        finding_add(KIND_ADOPTED_FOLDER, call, foothold, true);
    /* Copiers and unpackers create exclusively, with the mode of the original. */
    bool is_copy = !place->last.who && call_is_exclusive(call);
    if (maker && !is_copy && foothold.by_all && call->use == USE_OPEN && call->creates &&
        !is_mentioned(foothold.name, true)) {
        struct finding *finding = finding_add(KIND_READABLE_DATA, call, foothold, false);
        finding->covered_by = maker;
    }
}

static void note_private_read(const struct call *call, const struct place *place)
{
    if (place->exists && S_ISREG(place->inode.mode) && !(place->inode.mode & S_IROTH) &&
        !is_new(place->name)) {
        table_set(&confidants, pid_key(call->pid), "");
        table_set(&confidants, pid_key(parent_of(call->pid)), "");
    }
}

static bool is_worth_keeping(const struct call *call, const struct place *place)
{
    if (place->last.who || way_of(call, place).who || history_of(place->name))
        return true;
    if (call->use == USE_MISS || call->use == USE_PICK)
        return !judge_exposed_only && place->reached && place_is_users(place);
    return call_changes(call);
}

enum answer judge_call(const struct call *told)
{
    static struct place place;
    if (told->use == USE_LAUNCH)
        site_note_launch(told);
    if (told->use == USE_LAUNCH || !place_of(told, &place))
        return ANSWER_GO_ON;
    bool is_directory = (told->flags & O_DIRECTORY) || S_ISDIR(place.inode.mode);
    if (told->use == USE_OPEN && is_directory) {
        note_handle(told, &place);
        if (!place.exists && place.last.who) /* as cp looks for its target */
            history_keep(told, &place);
        return ANSWER_GO_ON;
    }
    if (told->use == USE_OPEN && !call_changes(told))
        note_private_read(told, &place);
    if (!is_worth_keeping(told, &place))
        return ANSWER_GO_ON;
    const struct call *call = history_keep(told, &place);
    struct weakness way = way_of(call, &place);
    if (call_is_check(call))
        return ANSWER_GO_ON;
    if (way.who)
        judge_way(call, &place, way);
    else if (place.last.who)
        judge_last(call, &place);
    else if (call->use == USE_OPEN && call->creates && call_follows(call) &&
             history_last_miss(call) && !judge_exposed_only && place_is_users(&place))
        report(KIND_PRIVATE_CHECK, call, &place, (struct weakness){.name = call->name}, true);
    if (!way.who && call_changes(call) && call->use != USE_REMOVE)
        judge_foothold(call, &place);
    return ANSWER_GO_ON;
}

/* A chmod shows that the mode was meant. */
static bool has_chosen_mode(const char *name)
{
    for (const struct call *call = history_of(name); call; call = call->earlier)
        if (strstr(call->function, "chmod"))
            return true;
    return false;
}

/* Data counts as private if it lies in the command's own folder, or if its writer had read some. */
void judge_leftovers(void)
{
    for (struct finding *finding = findings; finding; finding = finding->next) {
        if (finding->kind != KIND_READABLE_DATA || has_chosen_mode(finding->weakness.name))
            continue;
        if (finding->weakness.name == finding->call->name &&
            !table_get(&confidants, pid_key(finding->call->pid)))
            continue;
        for (size_t i = 0; i < NAMES_SHOWN && finding->names[i]; i++)
            finding->is_certain |=
                is_public(finding->names[i]) && !has_chosen_mode(finding->names[i]);
    }
}
