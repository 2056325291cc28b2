/* What the rules ask about a name is noted as each call arrives. A build may use one name many
 * thousand times, so no rule may search that name's earlier calls. */
#include "hardshim/race/calls.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

struct file_call *first_call;

static bool in_word(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

/* The name without its letters and digits, by which a call is found in a replay. Random letters and
 * pids vary from run to run; the punctuation around them does not. Nor do old directories. */
static const char *shape_of(const struct file_call *call)
{
    char shape[PATH_MAX], *out = shape;
    const char *text = call->name->text;
    size_t fixed = made_in_this_run(call->directory) ? 0 : strlen(call->directory->text);
    for (size_t i = 0; text[i]; i++)
        if (i < fixed || !in_word(text[i]))
            *out++ = text[i];
    *out = '\0';
    return interned(shape);
}

/* rm does not try to remove a name that it finds missing. */
static bool is_removal(const struct file_call *call)
{
    return call->use == USE_REMOVE || call->use == USE_MOVE ||
           (call->use == USE_PROBE_MISSING && program_is(call, "rm"));
}

/* Whether the process, or any if `pid` is 0, has looked at the entry without following a link. */
static bool *lstat_flag(const struct name *name, pid_t pid)
{
    static void *flags;
    return table_at(&flags, format("%d %p", pid, (const void *)name), sizeof(bool));
}

static const struct file_call *first_check_up_to(const struct file_call *miss)
{
    if (miss->first_check)
        return miss->first_check;
    bool is_check = miss->use == USE_PROBE_MISSING && call_follows(miss) && !miss->by_temp_library;
    return is_check ? miss : NULL;
}

static bool is_swappable(const struct file_call *call)
{
    return call->ancestor.who || (call->last.who && !call->last.is_own);
}

const struct file_call *history_keep(const struct file_call *received)
{
    static struct file_call **end = &first_call;
    static size_t count;
    struct name *name = received->name;
    struct file_call *call = *end = keep(malloc(sizeof *call));
    *call = *received;
    end = &call->next;
    call->number = ++count;
    call->shape = shape_of(call);
    call->earlier = name->last_call;
    call->last_miss = call->earlier && call->earlier->misses ? call->earlier : NULL;
    call->first_check = call->last_miss ? first_check_up_to(call->last_miss) : NULL;

    name->last_call = call;
    name->by_temp_library |= call->by_temp_library;
    name->was_read |= call_only_reads(call);
    name->was_written_by_root |= call->uid == 0 && call->use == USE_OPEN && call_changes(call) &&
                                 call_follows(call) && is_swappable(call);
    if ((call->use == USE_PROBE_FOUND || call_only_reads(call)) && call->exists &&
        !call_follows(call))
        *lstat_flag(name, call->pid) = *lstat_flag(name, 0) = true;
    if (call->creates)
        name->last_create = call;
    if (call->use == USE_MOVE)
        name->last_move = call;
    if (is_removal(call) && !name->first_removal)
        name->first_removal = call;
    if (strstr(call->function, "chmod"))
        name->is_public = call->mode & S_IRWXO;
    return call;
}

bool history_has_create(const struct name *name)
{
    return name->last_create || made_in_this_run(name);
}

bool history_has_lstat(const struct name *name, pid_t pid)
{
    return *lstat_flag(name, pid);
}

/* Counts whole words only, as random ones share letters by chance. */
static size_t words_in_common(const char *one, const char *other)
{
    size_t count = 0;
    for (;; one++, other++) {
        const char *start = one, *other_start = other;
        while (in_word(*one))
            one++;
        while (in_word(*other))
            other++;
        count += one - start == other - other_start &&
                 memcmp(start, other_start, (size_t)(one - start)) == 0;
        if (!*one || !*other)
            return count;
    }
}

static bool are_alike(const struct file_call *one, const struct file_call *other)
{
    return one->use == other->use && one->flags == other->flags &&
           one->function == other->function && one->executable == other->executable;
}

bool history_matches(const struct file_call *wanted, const struct file_call *call, unsigned replay)
{
    if (!are_alike(wanted, call) || shape_of(call) != wanted->shape)
        return false;
    struct file_call *best = NULL;
    size_t most = 0;
    for (struct file_call *kept = first_call; kept; kept = kept->next) {
        if (kept->matched_in == replay || kept->shape != wanted->shape || !are_alike(kept, call))
            continue;
        size_t words = words_in_common(kept->name->text, call->name->text);
        if (!best || words > most) {
            best = kept;
            most = words;
        }
    }
    if (best)
        best->matched_in = replay;
    return best == wanted;
}
