/* Finding processes through /proc. Files are recognised by inode, since a process in a jail or
 * container has other paths for them. */
#include "libtxn/store.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_NAMED 5

struct file {
    uint64_t inode;
    uint32_t major, minor;
};

/* What a search is for. */
struct query {
    const char *path;
    struct vector files;
};

static struct file file_of(const struct statx *status)
{
    return (struct file){status->stx_ino, status->stx_dev_major, status->stx_dev_minor};
}

static int compare_files(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct file));
}

static bool leads_to(const struct query *query, int directory, const char *link)
{
    struct statx status;
    if (statx(directory, link, AT_STATX_DONT_SYNC, STATX_INO, &status) != 0)
        return false;
    struct file file = file_of(&status);
    return vector_find(&query->files, &file);
}

static bool has_open(const struct query *query, int process)
{
    bool found = false;
    DIR *stream = stream_from(openat(process, "fd", OPEN_DIRECTORY));
    for (const struct dirent *entry; (entry = next_entry(stream));)
        found = found || leads_to(query, dirfd(stream), entry->d_name);
    return found;
}

/* On Btrfs and overlays, maps has other device numbers than stat, so the path counts too. */
static bool has_mapped(const struct query *query, int process)
{
    FILE *maps = file_from(openat(process, "maps", O_RDONLY | O_CLOEXEC), "r");
    if (!maps)
        return false;
    char *line = NULL;
    bool found = false;
    for (size_t size = 0; !found && getline(&line, &size, maps) > 0;) {
        struct file file = {0};
        /* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers */
        sscanf(line, "%*s %*s %*s %x:%x %" SCNu64, &file.major, &file.minor, &file.inode);
        found = vector_find(&query->files, &file) || strstr(line, query->path);
    }
    free(line);
    fclose(maps);
    return found;
}

static void add_process(struct process_list *list, int count, const char *pid, int process)
{
    char program[17] = "";
    size_t used = strlen(list->text);
    int fd = openat(process, "comm", O_RDONLY | O_CLOEXEC);
    ssize_t length = read(fd, program, sizeof program - 1);
    close_fd(fd);
    if (length > 0)
        program[length - 1] = '\0';
    if (count <= MAX_NAMED)
        snprintf(list->text + used, sizeof list->text - used, "%spid %.10s (%.70s)",
                 used ? ", " : "", pid, QUOTED(program));
    else if (count == MAX_NAMED + 1)
        snprintf(list->text + used, sizeof list->text - used, " and more");
}

static struct process_list search(const struct query *query,
                                  bool (*matches)(const struct query *, int process, bool is_self))
{
    struct process_list list = {0};
    int count = 0;
    DIR *processes = opendir("/proc");
    for (const struct dirent *entry; (entry = next_entry(processes));) {
        long pid = strtol(entry->d_name, NULL, 10);
        int process = pid > 0 ? openat(dirfd(processes), entry->d_name, O_PATH | O_CLOEXEC) : -1;
        if (process >= 0 && matches(query, process, pid == getpid()))
            add_process(&list, ++count, entry->d_name, process);
        close_fd(process);
    }
    return list;
}

static bool works_below(const struct query *query, int process, bool is_self)
{
    return !is_self && link_is_below(process, "cwd", query->path);
}

struct process_list processes_working_in(const char *path)
{
    return search(&(struct query){.path = path}, works_below);
}

/* Our own descriptors in the tree may be those of a transaction. */
static bool uses_files(const struct query *query, int process, bool is_self)
{
    return leads_to(query, process, "cwd") || leads_to(query, process, "root") ||
           (!is_self && has_open(query, process)) || has_mapped(query, process);
}

/* If the tree cannot be read to its end, only its first part is searched for. */
struct process_list processes_using(const struct slot *slot)
{
    struct tree_path path = slot_tree_path(slot);
    struct query query = {path.text, {sizeof(struct file), .compare = compare_files}};
    struct traversal walk = {.parent = slot->fd, .name = TREE};
    for (const struct entry *entry; (entry = traversal_next(&walk));) {
        struct file file = file_of(&entry->status);
        vector_add(&query.files, &file);
    }
    traversal_end(&walk);
    vector_sort(&query.files);
    struct process_list list = search(&query, uses_files);
    free(query.files.items);
    return list;
}

static bool sees_file_at_path(const struct query *query, int process, bool is_self)
{
    char link[sizeof "root" + PATH_MAX];
    (void)is_self;
    snprintf(link, sizeof link, "root%s", query->path);
    return leads_to(query, process, link);
}

bool report_orphans(const struct slot *slot)
{
    struct statx status;
    if (!stat_node((struct node){slot->fd, TREE, -1}, &status))
        return false;
    struct file tree = file_of(&status);
    struct query query = {slot->store->target_path, {sizeof tree, compare_files, &tree, 1}};
    struct process_list list = search(&query, sees_file_at_path);
    if (*list.text)
        fail(EBUSY,
             "an interrupted transaction on %s has left %s running; nothing can be committed or "
             "undone until they end",
             QUOTED(query.path), list.text);
    return *list.text;
}
