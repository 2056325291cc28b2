#include "hardshim/jail/policy/resources.h"

#include "common/sys/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LARGEST 1e18
#define MAX_PROCESSES 4194304 /* the kernel's own limit */

/* A positive number, times the factor of the letter that may follow it; or 0. `ending` is a pattern
 * for what may follow that. */
static uint64_t amount(const char *text, const char *letters, const double *factors,
                       const char *ending)
{
    char *rest;
    double number = strtod(text, &rest);
    if (rest != text + strspn(text, "0123456789."))
        return 0;
    rest += strspn(rest, " ");
    const char *letter = *rest ? strchr(letters, tolower((unsigned char)*rest)) : NULL;
    number *= factors[letter ? letter - letters + 1 : 0];
    bool ends_well = fnmatch(ending, rest + !!letter, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
    return ends_well && number < LARGEST ? (uint64_t)number : 0;
}

const char *resources_set_scratch_size(struct resources *resources, const char *text)
{
    resources->scratch_bytes =
        amount(text, "kmgt", (const double[]){1, 0x1p10, 0x1p20, 0x1p30, 0x1p40}, "?(b|ib)");
    if (text_is_word(text, "unlimited"))
        resources->scratch_bytes = UNLIMITED;
    return resources->scratch_bytes ? NULL
                                    : "expected a size above 0, such as 512M or 2G, or unlimited";
}

const char *resources_set_timeout(struct resources *resources, const char *text)
{
    resources->milliseconds =
        amount(text, "smhd", (const double[]){1e3, 1e3, 6e4, 36e5, 864e5}, "");
    return resources->milliseconds ? NULL : "expected a time above 0, such as 90, 1.5m or 2h";
}

const char *resources_set_processes(struct resources *resources, const char *text)
{
    resources->processes = strchr(text, '.') ? 0 : amount(text, "", (const double[]){1}, "");
    if (!resources->processes || resources->processes > MAX_PROCESSES)
        return "expected a whole number from 1 to 4194304";
    return NULL;
}

uint64_t resources_scratch_size(const struct resources *resources)
{
    if (resources->scratch_bytes)
        return resources->scratch_bytes;
    return (uint64_t)sysconf(_SC_PHYS_PAGES) / 8 * (uint64_t)sysconf(_SC_PAGESIZE);
}
