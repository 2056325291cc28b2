/* A scan cannot be taken back, so the whole list of mappings is read before anything is visited. */
#include "libraf/memory.h"

#include "common/scratch.h"
#include "common/sys.h"
#include "libraf/pages.h"
#include "libraf/proc.h"

#include <string.h>

/* With no way to tell which pages are in use, each one costs time and a page-table entry. */
#define MOST_TO_SCAN_BLINDLY (4ULL << 30)
#define USUAL_MAPPINGS 256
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

static bool small_enough(const struct list *list)
{
    uint64_t total = 0;
    for (size_t i = 0; i < list->count; i++)
        total += list->mappings[i].end - list->mappings[i].begin;
    return total <= MOST_TO_SCAN_BLINDLY;
}

static const char *visit_mappings(const struct list *list, const struct pages *pages,
                                  void (*visit)(struct span))
{
    uintptr_t known_page = (uintptr_t)pages->batch & -pages->page_size;
    if (!pages_readable((struct span){known_page, known_page + pages->page_size}))
        return "a memory scan is needed, but MADV_POPULATE_READ is unavailable";
    if (pages->source == FROM_NOWHERE && !small_enough(list))
        return "a memory scan is needed, but the pages in use cannot be told from the rest";
    for (size_t i = 0; i < list->count; i++)
        pages_visit(pages, list->mappings[i], visit);
    return NULL;
}

static const char *list_and_visit(struct list *list, struct buffers *buffers,
                                  void (*visit)(struct span))
{
    const char *obstacle = read_list(list, buffers);
    if (obstacle || list->count > list->room)
        return obstacle ? obstacle : NO_MEMORY;
    struct pages pages = pages_open(buffers->batch);
    obstacle = visit_mappings(list, &pages, visit);
    pages_close(&pages);
    return obstacle;
}

static const char *visit_long_list(size_t room, struct buffers *buffers, void (*visit)(struct span))
{
    size_t size = room * sizeof(struct span);
    struct list list = {sys_map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1), room, 0};
    if (!list.mappings)
        return NO_MEMORY;
    const char *obstacle = list_and_visit(&list, buffers, visit);
    SYS(munmap, list.mappings, size);
    return obstacle;
}

const char *memory_visit(void (*visit)(struct span))
{
    struct buffers *buffers = scratch_take();
    if (!buffers)
        return NO_MEMORY;
    struct list list = {buffers->mappings, USUAL_MAPPINGS, 0};
    const char *obstacle = list_and_visit(&list, buffers, visit);
    /* The longer list is itself one more mapping. */
    if (list.count > list.room)
        obstacle = visit_long_list(list.count + 1, buffers, visit);
    scratch_return(buffers);
    return obstacle;
}
