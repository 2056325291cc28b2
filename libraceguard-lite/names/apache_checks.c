#include "libraceguard-lite/names/apache_checks.h"

#include "common/sys/hash.h"
#include "common/sys/sys.h"

#include <string.h>

#define FILTER_WORDS 16384 /* of a Bloom filter, in which a name has three bits of one word */
#define APR_STAT_SIZE 1024 /* more than the function's code takes */

extern void ap_run_handler(void) __attribute__((weak, visibility("default")));
extern void apr_stat(void) __attribute__((weak, visibility("default")));

static void *filter;

static uint64_t hash_of(const char *path, size_t length)
{
    while (length > 1 && path[length - 1] == '/')
        length--;
    return hash_quickly(0, path, length);
}

static uint32_t bits_of(uint64_t hash)
{
    return 1U << (hash >> 32) % 32 | 1U << (hash >> 40) % 32 | 1U << (hash >> 48) % 32;
}

/* Scripts that run inside Apache call lstat too, but not through apr_stat. */
void apache_note_lstat(const char *path, const void *caller)
{
    if (!ap_run_handler || (uintptr_t)caller - (uintptr_t)apr_stat >= APR_STAT_SIZE)
        return;
    uint32_t *words = sys_map_once(&filter, FILTER_WORDS * sizeof *words);
    uint64_t hash = hash_of(path, strlen(path));
    if (words)
        __atomic_fetch_or(&words[hash % FILTER_WORDS], bits_of(hash), __ATOMIC_RELAXED);
}

bool apache_has_checked(const char *path, size_t length)
{
    const uint32_t *words = __atomic_load_n(&filter, __ATOMIC_ACQUIRE);
    if (!words)
        return false;
    uint64_t hash = hash_of(path, length);
    return (words[hash % FILTER_WORDS] & bits_of(hash)) == bits_of(hash);
}
