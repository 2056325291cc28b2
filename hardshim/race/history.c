#include "hardshim/race/history.h"

#include "hardshim/race/given.h"
#include "hardshim/race/table.h"
#include "hardshim/util/cli.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>

static struct table latest;
static struct call *first, **end = &first;

static bool in_word(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

/* Random letters and pids vary from run to run; the punctuation around them does not. Nor do the
 * names of old directories. */
static const char *shape_of(const struct place *place)
{
    char shape[PATH_MAX], *out = shape;
    size_t fixed = is_new(place->directory) ? 0 : strlen(place->directory);
    for (size_t i = 0; place->name[i]; i++)
        if (i < fixed || !in_word(place->name[i]))
            *out++ = place->name[i];
    *out = '\0';
    return interned(shape);
}

const struct call *history_keep(const struct call *call, const struct place *place)
{
    struct call *kept = keep(malloc(sizeof *kept));
    *kept = *call;
    const char **texts[] = {&kept->function, &kept->base,   &kept->path,
                            &kept->script,   &kept->frames, &kept->executable};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        *texts[i] = interned(*texts[i]);
    kept->name = interned(place->name);
    kept->shape = shape_of(place);
    kept->creates =
        call->use == USE_REPLACE ||
        (place->reached && !place->exists && (call->use == USE_MAKE || (call->flags & O_CREAT)));
    kept->misses = place->reached && !place->exists && !call_changes(call);
    kept->earlier = history_of(place->name);
    table_set(&latest, place->name, kept);
    *end = kept;
    end = &kept->next;
    return kept;
}

const struct call *history_of(const char *name)
{
    return table_get(&latest, name);
}

const struct call *history_first(void)
{
    return first;
}

static bool is_miss(const struct call *call)
{
    return call && call->misses;
}

const struct call *history_last_miss(const struct call *call)
{
    return is_miss(call->earlier) ? call->earlier : NULL;
}

const struct call *history_first_miss(const struct call *call)
{
    const struct call *miss = history_last_miss(call);
    while (miss && is_miss(miss->earlier))
        miss = miss->earlier;
    return miss;
}

void history_begin_replay(void)
{
    for (struct call *call = first; call; call = call->next)
        call->claimed = false;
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

static bool are_alike(const struct call *one, const struct call *other)
{
    return one->use == other->use && one->flags == other->flags &&
           strcmp(one->function, other->function) == 0 &&
           strcmp(one->executable, other->executable) == 0;
}

bool history_matches(const struct call *wanted, const struct call *call, const struct place *place)
{
    if (!are_alike(wanted, call) || shape_of(place) != wanted->shape)
        return false;
    struct call *best = NULL;
    size_t most = 0;
    for (struct call *kept = first; kept; kept = kept->next) {
        if (kept->claimed || kept->shape != wanted->shape || !are_alike(kept, call))
            continue;
        size_t words = words_in_common(kept->name, place->name);
        if (!best || words > most) {
            best = kept;
            most = words;
        }
    }
    if (best)
        best->claimed = true;
    return best == wanted;
}
