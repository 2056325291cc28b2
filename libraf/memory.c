#include "libraf/memory.h"

#include "common/scratch.h"
#include "common/sys.h"
#include "libraf/pages.h"
#include "libraf/proc.h"

#include <string.h>

/* With no way to tell which pages are in use, each one costs time and a page-table entry. */
#define MOST_TO_SCAN_BLINDLY (4ULL << 30)

struct buffers {
    uint64_t batch[PAGES_PER_BATCH];
    char maps[4096];
};
_Static_assert(sizeof(struct buffers) <= SCRATCH_SIZE, "the buffers share one scratch block");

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

/* Leaves the reader at the start again. */
static bool small_enough(struct proc_reader *maps)
{
    uint64_t total = 0;
    for (struct span mapping; next_mapping(maps, &mapping);)
        total += mapping.end - mapping.begin;
    return total <= MOST_TO_SCAN_BLINDLY && SYS(lseek, maps->fd, 0, SEEK_SET) == 0;
}

static const char *visit_mappings(struct proc_reader *maps, const struct pages *pages,
                                  void (*visit)(struct span))
{
    uintptr_t known_page = (uintptr_t)pages->batch & -pages->page_size;
    if (!pages_readable((struct span){known_page, known_page + pages->page_size}))
        return "a memory scan is needed, but MADV_POPULATE_READ is unavailable";
    if (pages->source == FROM_NOWHERE && !small_enough(maps))
        return "a memory scan is needed, but the pages in use cannot be told from the rest";

    bool begun = false;
    for (struct span mapping; next_mapping(maps, &mapping); begun = true)
        pages_visit(pages, mapping, visit);
    return begun ? NULL : "a memory scan is needed, but /proc/self/maps cannot be read";
}

const char *memory_visit(void (*visit)(struct span))
{
    struct buffers *buffers = scratch_take();
    if (!buffers)
        return "a memory scan is needed, but memory has run out";

    const char *obstacle = "a memory scan is needed, but /proc/self/maps cannot be opened";
    struct proc_reader maps = {
        .fd = proc_open("/proc/self/maps"), .buffer = buffers->maps, .size = sizeof buffers->maps};
    if (maps.fd >= 0) {
        struct pages pages = pages_open(buffers->batch);
        obstacle = visit_mappings(&maps, &pages, visit);
        pages_close(&pages);
        sys_close(maps.fd);
    }
    scratch_return(buffers);
    return obstacle;
}
