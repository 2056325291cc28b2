/* The names at which Apache has checked for a symlink, as SymLinksIfOwnerMatch makes it do.
 *
 * A tenant's .htaccess can make Apache look at any number of files, for any time, between that
 * check and the open. No memory of recent looks can cover that. So these names are never forgotten,
 * and a link at one of them must always be fair, which a link that passes Apache's check is.
 */
#include "common/sys/sys.h"
#include "libraceguard-lite/names/looks.h"
#include "libraceguard-lite/names/sets.h"

#include <string.h>

#define FILTER_WORDS 16384
#define APR_STAT_SIZE 1024 /* more than the function's code takes */

extern void apr_stat(void) __attribute__((weak, visibility("default")));

static void *filter;

/* Scripts that run inside Apache call lstat too, but not through apr_stat. */
void apache_note_lstat(const char *path, const void *caller)
{
    if (!ap_find_linked_module || (uintptr_t)caller - (uintptr_t)apr_stat >= APR_STAT_SIZE)
        return;
    uint32_t *words = sys_map_once(&filter, FILTER_WORDS * sizeof *words);
    if (words)
        bloom_add(words, FILTER_WORDS, (uint32_t)name_hash(0, path, strlen(path)));
}

bool apache_has_checked(const char *path, size_t length)
{
    const uint32_t *words = __atomic_load_n(&filter, __ATOMIC_ACQUIRE);
    return words && bloom_has(words, FILTER_WORDS, (uint32_t)name_hash(0, path, length));
}
