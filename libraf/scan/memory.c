/* Replaces every copy of the canary on the known stacks, or in all private memory.
 *
 * 1. A scan must not stop halfway, so all that can fail is done before the first write.
 * 2. The kernel is asked before a page is read or written, so a stale region cannot fault.
 * 3. Shared pages are left alone, since their frames are the parent's too.
 * 4. A scan of stacks maps no memory, so a program that has used up its own is still renewed.
 */
#include "common/sys/sys.h"
#include "libraf/scan/scan.h"

#include <string.h>

/* With no way to tell which pages are in use, each one costs time and a page-table entry. */
#define MAX_SCAN_WITHOUT_PAGEMAP (4ULL << 30)
#define GUESS_STEP_PAGES 8
#define NO_MEMORY "a memory scan is needed, but memory has run out"

struct scan {
    enum scope scope;
    struct span *regions; /* private memory; a scratch buffer at first, NULL if memory ran out */
    size_t count, room;   /* `room` is in bytes */
    uint64_t size;        /* of what counts towards MAX_SCAN_WITHOUT_PAGEMAP */
    struct span new_stack;
    struct pages pages;
    uintptr_t fresh;
    bool maybe_shared, changed_data;
};

/* The filter is asked about made-up descriptors and addresses, as the real ones are not known. */
bool memory_scan_is_forbidden(enum scope scope)
{
    static const struct {
        enum scope from;
        long number, arguments[6];
    } calls[] = {
        {SCOPE_LISTED_STACKS, SYS_rt_sigprocmask, {SIG_BLOCK, 1, 1, KERNEL_SIGSET_SIZE}},
        {SCOPE_LISTED_STACKS, SYS_madvise, {1, 1, MADV_POPULATE_READ}},
        {SCOPE_ALL_MEMORY, SYS_openat, {AT_FDCWD, 1, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC}},
        {SCOPE_ALL_MEMORY, SYS_fstatfs, {3, 1}},
        {SCOPE_ALL_MEMORY, SYS_read, {3, 1, 1}},
    };
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        if (scope >= calls[i].from && sandbox_forbids_call(calls[i].number, calls[i].arguments))
            return true;
    return false;
}

static void free_regions(const struct scan *scan)
{
    if (scan->room == SCRATCH_SIZE)
        scratch_return(scan->regions);
    else if (scan->regions)
        SYS(munmap, scan->regions, scan->room);
}

static void add_region(struct scan *scan, struct span region)
{
    if (scan->regions && scan->count * sizeof region == scan->room) {
        struct span *larger = sys_map(16 * scan->room, MAP_PRIVATE | MAP_ANONYMOUS, -1);
        if (larger)
            memcpy(larger, scan->regions, scan->room);
        free_regions(scan);
        scan->regions = larger;
        scan->room *= 16;
    }
    if (scan->regions)
        scan->regions[scan->count++] = region;
}

/* Moves past the number and the character after it. */
static uintptr_t read_hex(const char **text)
{
    uintptr_t number = 0;
    for (char digit; (digit = **text) && *(*text)++ >= '0';)
        number = number * 16 + (uintptr_t)(digit < 'a' ? digit - '0' : digit - 'a' + 10);
    return number;
}

/* A line of /proc/self/maps starts like "7f00-7fff rw-p". */
static void add_private_mapping(const char *line, void *context)
{
    struct scan *scan = context;
    uintptr_t begin = read_hex(&line), end = read_hex(&line);
    if (strncmp(line, "rw-p", 4) == 0 || strncmp(line, "rwxp", 4) == 0) {
        add_region(scan, (struct span){begin, end});
        scan->size += end - begin;
    }
}

/* A guessed stack lasts while its guard page is unreadable, and ends at the next such page. */
static struct span extent_of_guess(struct span guess)
{
    uintptr_t page = (uintptr_t)getpagesize(), step = GUESS_STEP_PAGES * page;
    struct span guard = {guess.begin, guess.begin + page};
    if (pages_readable(guard))
        return (struct span){0};
    uintptr_t end = guard.end + step;
    while (end < guess.end && pages_readable((struct span){end - step, end}))
        end += step;
    return (struct span){guard.end, end};
}

bool memory_is_known_stack(uintptr_t address)
{
    struct span stack;
    bool guessed,
        known = span_holds(stacks_main(), address) || span_holds(stacks_created(), address);
    for (size_t cursor = 0; !known && stack_list_next(&cursor, &stack, &guessed);)
        known =
            span_holds(stack, address) && (!guessed || span_holds(extent_of_guess(stack), address));
    return known;
}

/* `*cursor` starts at zero. Returns false after the last listed stack. */
static bool next_listed_stack(size_t *cursor, struct span *stack)
{
    bool guessed;
    if (!stack_list_next(cursor, stack, &guessed))
        return false;
    if (guessed)
        *stack = extent_of_guess(*stack);
    return true;
}

static const char *prepare(struct scan *scan)
{
    if (scan->scope == SCOPE_LISTED_STACKS) {
        add_region(scan, span_to_pages(stacks_main()));
        add_region(scan, span_to_pages(stacks_created()));
    } else if (!proc_each_line("/proc/self/maps", add_private_mapping, scan) || !scan->size) {
        return "a memory scan is needed, but /proc/self/maps cannot be read";
    }
    if (!scan->regions || !scan->pages.batch)
        return NO_MEMORY;
    if (!pages_readable(span_to_pages((struct span){(uintptr_t)scan, (uintptr_t)(scan + 1)})))
        return "a memory scan is needed, but the kernel cannot be asked which pages are readable";
    scan->pages = pages_open(scan->pages.batch);
    if (scan->pages.source != FROM_NOTHING)
        return NULL;
    struct span stack;
    for (size_t i = 0; scan->scope == SCOPE_LISTED_STACKS && next_listed_stack(&i, &stack);)
        scan->size += span_size(stack);
    if (scan->size > MAX_SCAN_WITHOUT_PAGEMAP)
        return "a memory scan is needed, but the pages in use cannot be told from the rest";
    return NULL;
}

static void replace_in_pages(struct span run, void *context)
{
    struct scan *scan = context;
    for (uintptr_t at = run.begin; (at = canary_find(at, run.end)) < run.end;) {
        struct span page = span_to_pages((struct span){at, at + WORD});
        if (pages_writable(page) && !(scan->maybe_shared && pages_shared(page)))
            scan->changed_data |= !matches_replace_all((struct span){at, page.end}, scan->fresh);
        at = page.end;
    }
}

static void replace_everywhere(struct scan *scan, uintptr_t fresh)
{
    scan->fresh = fresh;
    scan->maybe_shared = false;
    for (size_t i = 0; i < scan->count; i++)
        pages_visit(&scan->pages, scan->regions[i], replace_in_pages, scan);
    /* A listed stack may be shared. The page map leaves out such pages by itself. */
    scan->maybe_shared = scan->pages.source != FROM_PAGEMAP;
    struct span stack;
    for (size_t i = 0; scan->scope == SCOPE_LISTED_STACKS && next_listed_stack(&i, &stack);)
        pages_visit(&scan->pages, stack, replace_in_pages, scan);
    scan->changed_data |= !matches_replace_all(scan->new_stack, fresh);
    *canary_slot() = fresh;
}

/* Looking for data first would double the cost of every scan. So a scan that has changed data is
 * undone by another, which replaces the new canary with the old. */
const char *memory_scan(enum scope scope, struct span new_stack, uintptr_t fresh, bool committed)
{
    struct scan scan = {.scope = scope,
                        .regions = scratch_take(),
                        .room = SCRATCH_SIZE,
                        .new_stack = new_stack,
                        .pages = {.pagemap = -1, .batch = scratch_take()}};
    volatile uintptr_t old_complement = ~*canary_slot(); /* a plain copy would be rewritten */
    const char *error = prepare(&scan);
    if (!error)
        replace_everywhere(&scan, fresh);
    if (scan.changed_data && !committed) {
        replace_everywhere(&scan, ~old_complement);
        error = MAY_BE_DATA;
    }
    if (scan.pages.pagemap >= 0)
        sys_close(scan.pages.pagemap);
    scratch_return(scan.pages.batch);
    free_regions(&scan);
    return error;
}
