/* A scan must not stop halfway, so the whole list of mappings is read before anything is visited.
 */
#include "libraf/scan/memory.h"

#include "common/sys/scratch.h"
#include "common/sys/sys.h"
#include "libraf/scan/pages.h"
#include "libraf/scan/proc.h"
#include "libraf/stacks/stack_list.h"
#include "libraf/stacks/stacks.h"

#include <string.h>

/* With no way to tell which pages are in use, each one costs time and a page-table entry. */
#define MAX_SCAN_WITHOUT_PAGEMAP (4ULL << 30)
#define USUAL_MAPPINGS 256
#define GUESS_STEP_PAGES 8
#define NO_MEMORY "a memory scan is needed, but memory has run out"

struct buffers {
    uint64_t batch[PAGES_PER_BATCH]; /* holds text while the list is read */
    struct span mappings[USUAL_MAPPINGS];
};
_Static_assert(sizeof(struct buffers) <= SCRATCH_SIZE, "the buffers share one scratch block");

struct list {
    struct span *mappings;
    size_t room, count; /* the count may exceed the room */
};

static bool next_mapping(struct proc_reader *maps, struct span *mapping)
{
    char line[48];
    while (proc_read_line(maps, line, sizeof line)) {
        const char *at = line;
        mapping->begin = proc_number(&at, 16);
        if (*at++ != '-')
            continue;
        mapping->end = proc_number(&at, 16);
        if (strncmp(at, " rw-p", 5) == 0 || strncmp(at, " rwxp", 5) == 0)
            return true;
    }
    return false;
}

static const char *read_list(struct list *list, struct buffers *buffers)
{
    struct proc_reader maps = {.fd = proc_open("/proc/self/maps"),
                               .buffer = (char *)buffers->batch,
                               .size = sizeof buffers->batch};
    if (maps.fd < 0)
        return "a memory scan is needed, but /proc/self/maps cannot be opened";
    list->count = 0;
    for (struct span mapping; next_mapping(&maps, &mapping); list->count++)
        if (list->count < list->room)
            list->mappings[list->count] = mapping;
    sys_close(maps.fd);
    if (maps.failed || !list->count)
        return "a memory scan is needed, but /proc/self/maps cannot be read";
    return NULL;
}

static const char *check_scan_possible(const struct pages *pages, uint64_t size)
{
    uintptr_t known_page = (uintptr_t)pages->batch & -pages->page_size;
    if (!pages_readable((struct span){known_page, known_page + pages->page_size}))
        return "a memory scan is needed, but the kernel cannot be asked which pages are readable";
    if (pages->source == FROM_NOTHING && size > MAX_SCAN_WITHOUT_PAGEMAP)
        return "a memory scan is needed, but the pages in use cannot be told from the rest";
    return NULL;
}

static const char *visit_mappings(const struct list *list, const struct pages *pages,
                                  void (*visit)(struct span))
{
    uint64_t size = 0;
    for (size_t i = 0; i < list->count; i++)
        size += span_size(list->mappings[i]);
    const char *error = check_scan_possible(pages, size);
    for (size_t i = 0; !error && i < list->count; i++)
        pages_visit(pages, list->mappings[i], visit);
    return error;
}

static const char *list_and_visit(struct list *list, struct buffers *buffers,
                                  void (*visit)(struct span))
{
    const char *error = read_list(list, buffers);
    if (error)
        return error;
    if (list->count > list->room)
        return NO_MEMORY;
    struct pages pages = pages_open(buffers->batch);
    error = visit_mappings(list, &pages, visit);
    pages_close(&pages);
    return error;
}

static const char *visit_long_list(size_t room, struct buffers *buffers, void (*visit)(struct span))
{
    size_t size = room * sizeof(struct span);
    struct list list = {sys_map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1), room, 0};
    if (!list.mappings)
        return NO_MEMORY;
    const char *error = list_and_visit(&list, buffers, visit);
    SYS(munmap, list.mappings, size);
    return error;
}

const char *memory_visit(void (*visit)(struct span))
{
    struct buffers *buffers = scratch_take();
    if (!buffers)
        return NO_MEMORY;
    struct list list = {buffers->mappings, USUAL_MAPPINGS, 0};
    const char *error = list_and_visit(&list, buffers, visit);
    /* The longer list is itself one more mapping. */
    if (list.count > list.room)
        error = visit_long_list(list.count + 1, buffers, visit);
    scratch_return(buffers);
    return error;
}

/* A guessed stack lasts while its guard page is unreadable, and ends at the next such page. */
static struct span extent_of(const struct listed_stack *stack)
{
    if (stack->kind != STACK_GUESSED)
        return stack->pages;
    uintptr_t page = (uintptr_t)getpagesize(), step = GUESS_STEP_PAGES * page;
    struct span guard = {stack->pages.begin, stack->pages.begin + page};
    if (pages_readable(guard))
        return (struct span){0};
    uintptr_t end = guard.end + step;
    while (end < stack->pages.end && pages_readable((struct span){end - step, end}))
        end += step;
    return (struct span){guard.end, end};
}

static const char *visit_stacks(const struct pages *pages, void (*visit)(struct span),
                                void (*visit_unsure)(struct span))
{
    struct listed_stack stack;
    uint64_t size = 0;
    for (size_t cursor = 0; pages->source == FROM_NOTHING && stack_list_next(&cursor, &stack);)
        size += span_size(extent_of(&stack));
    const char *error = check_scan_possible(pages, size);
    if (error)
        return error;
    pages_visit(pages, span_to_pages(stacks_main()), visit);
    if (stacks_in_created_thread())
        pages_visit(pages, span_to_pages(stacks_own()), visit);
    for (size_t cursor = 0; stack_list_next(&cursor, &stack);)
        pages_visit(pages, extent_of(&stack), pages->source == FROM_PAGEMAP ? visit : visit_unsure);
    return NULL;
}

const char *memory_visit_stacks(void (*visit)(struct span), void (*visit_unsure)(struct span))
{
    struct buffers *buffers = scratch_take();
    if (!buffers)
        return NO_MEMORY;
    struct pages pages = pages_open(buffers->batch);
    const char *error = visit_stacks(&pages, visit, visit_unsure);
    pages_close(&pages);
    scratch_return(buffers);
    return error;
}

struct span memory_stack_at(uintptr_t address)
{
    struct listed_stack stack;
    if (span_holds(stacks_own(), address))
        return stacks_own();
    if (span_holds(stacks_main(), address))
        return stacks_main();
    for (size_t cursor = 0; stack_list_next(&cursor, &stack);)
        if (span_holds(stack.pages, address) && span_holds(extent_of(&stack), address))
            return extent_of(&stack);
    return (struct span){0};
}
