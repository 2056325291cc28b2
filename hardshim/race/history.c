#include "hardshim/race/history.h"

#include "hardshim/race/inputs.h"
#include "hardshim/race/table.h"
#include "hardshim/util/cli.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>

static struct table latest;
static struct file_call *first, **end = &first;

static bool in_word(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

/* Random letters and pids vary from run to run; the punctuation around them does not. Nor do the
 * names of old directories. */
static const char *shape_of(const struct target *target)
{
    char shape[PATH_MAX], *out = shape;
    size_t fixed = made_in_this_run(target->directory) ? 0 : strlen(target->directory);
    for (size_t i = 0; target->name[i]; i++)
        if (i < fixed || !in_word(target->name[i]))
            *out++ = target->name[i];
    *out = '\0';
    return interned(shape);
}

const struct file_call *history_keep(const struct file_call *call, const struct target *target)
{
    struct file_call *kept = keep(malloc(sizeof *kept));
    *kept = *call;
    const char **texts[] = {&kept->function, &kept->base,   &kept->path,
                            &kept->script,   &kept->frames, &kept->executable};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        *texts[i] = interned(*texts[i]);
    static size_t count;
    kept->number = ++count;
    kept->is_swappable = target->ancestor.who || (target->last.who && !target->last.is_own);
    kept->existed = target->exists;
    kept->name = interned(target->name);
    kept->shape = shape_of(target);
    kept->creates =
        call->use == USE_REPLACE || (target->parent_exists && !target->exists &&
                                     (call->use == USE_MAKE || (call->flags & O_CREAT)));
    kept->misses = target->parent_exists && !target->exists && !call_changes(call);
    kept->earlier = history_of(target->name);
    table_set(&latest, target->name, kept);
    *end = kept;
    end = &kept->next;
    return kept;
}

const struct file_call *history_of(const char *name)
{
    return table_get(&latest, name);
}

const struct file_call *history_first(void)
{
    return first;
}

bool history_has_create(const char *name)
{
    for (const struct file_call *call = history_of(name); call; call = call->earlier)
        if (call->creates)
            return true;
    return made_in_this_run(name);
}

bool history_has_temp_library(const char *name)
{
    for (const struct file_call *call = history_of(name); call; call = call->earlier)
        if (call->by_temp_library)
            return true;
    return false;
}

bool history_has_lstat(const char *name, pid_t pid)
{
    for (const struct file_call *call = history_of(name); call; call = call->earlier)
        if ((call->use == USE_PROBE_FOUND || (call->use == USE_OPEN && !call_changes(call))) &&
            call->existed && !call_follows(call) && (!pid || call->pid == pid))
            return true;
    return false;
}

static bool is_miss(const struct file_call *call)
{
    return call && call->misses;
}

const struct file_call *history_last_miss(const struct file_call *call)
{
    return is_miss(call->earlier) ? call->earlier : NULL;
}

const struct file_call *history_first_miss(const struct file_call *call)
{
    const struct file_call *miss = history_last_miss(call);
    while (miss && is_miss(miss->earlier))
        miss = miss->earlier;
    return miss;
}

void history_begin_replay(void)
{
    for (struct file_call *call = first; call; call = call->next)
        call->matched = false;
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
           strcmp(one->function, other->function) == 0 &&
           strcmp(one->executable, other->executable) == 0;
}

bool history_matches(const struct file_call *wanted, const struct file_call *call,
                     const struct target *target)
{
    if (!are_alike(wanted, call) || shape_of(target) != wanted->shape)
        return false;
    struct file_call *best = NULL;
    size_t most = 0;
    for (struct file_call *kept = first; kept; kept = kept->next) {
        if (kept->matched || kept->shape != wanted->shape || !are_alike(kept, call))
            continue;
        size_t words = words_in_common(kept->name, target->name);
        if (!best || words > most) {
            best = kept;
            most = words;
        }
    }
    if (best)
        best->matched = true;
    return best == wanted;
}
