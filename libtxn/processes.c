/* Files are recognised by inode, since a process in a jail or container has other paths for them.
 */
#include "libtxn/processes.h"

#include "libtxn/descriptors.h"
#include "libtxn/message.h"
#include "libtxn/tree.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_NAMED 5

struct file {
    uint64_t inode;
    uint32_t major, minor;
};

struct files {
    struct visitor visitor;
    struct file *all;
    size_t count, room;
};

static struct file file_of(const struct statx *status)
{
    return (struct file){status->stx_ino, status->stx_dev_major, status->stx_dev_minor};
}

static int compare(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct file));
}

static bool gather(struct visitor *visitor, const struct entry *entry)
{
    struct files *files = (struct files *)visitor;
    if (files->count == files->room) {
        files->room = 2 * files->room + 256;
        struct file *larger = reallocarray(files->all, files->room, sizeof *larger);
        if (!larger)
            return false;
        files->all = larger;
    }
    files->all[files->count++] = file_of(&entry->status);
    return true;
}

static bool leads_to(const struct files *files, int directory, const char *link)
{
    struct statx status;
    if (statx(directory, link, AT_STATX_DONT_SYNC, STATX_INO, &status) != 0)
        return false;
    struct file file = file_of(&status);
    return bsearch(&file, files->all, files->count, sizeof file, compare);
}

static bool has_open(const struct files *files, int process)
{
    DIR *stream = stream_from(openat(process, "fd", O_DIRECTORY | O_CLOEXEC));
    bool found = false;
    if (!stream)
        return false;
    for (const struct dirent *entry; !found && (entry = next_entry(stream));)
        found = leads_to(files, dirfd(stream), entry->d_name);
    closedir(stream);
    return found;
}

/* On Btrfs and overlays, maps has other device numbers than stat, so the path counts too. */
static bool has_mapped(const struct files *files, int process)
{
    int fd = openat(process, "maps", O_RDONLY | O_CLOEXEC);
    FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");
    if (!maps) {
        close_fd(fd);
        return false;
    }
    char *line = NULL;
    bool found = false;
    for (size_t size = 0; !found && getline(&line, &size, maps) > 0;) {
        struct file file = {0};
        /* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers */
        sscanf(line, "%*s %*s %*s %x:%x %" SCNu64, &file.major, &file.minor, &file.inode);
        found = bsearch(&file, files->all, files->count, sizeof file, compare) ||
                strstr(line, files->visitor.label);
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

/* Our own descriptors in the tree are those of this search. */
static bool uses_files(int process, pid_t pid, const void *files)
{
    return leads_to(files, process, "cwd") || leads_to(files, process, "root") ||
           (pid != getpid() && has_open(files, process)) || has_mapped(files, process);
}

static bool works_below(int process, pid_t pid, const void *path)
{
    char directory[PATH_MAX + 1] = "";
    size_t length = strlen(path);
    return pid != getpid() && readlinkat(process, "cwd", directory, PATH_MAX) >= (ssize_t)length &&
           memcmp(directory, path, length) == 0 && strchr("/", directory[length]);
}

struct view {
    struct files tree;
    char link[sizeof "root" + PATH_MAX];
};

static bool has_view(int process, pid_t pid, const void *context)
{
    const struct view *view = context;
    (void)pid;
    return leads_to(&view->tree, process, view->link);
}

static struct process_list search(bool (*matches)(int process, pid_t pid, const void *what),
                                  const void *what)
{
    struct process_list list = {0};
    int count = 0;
    DIR *processes = opendir("/proc");
    if (!processes)
        return list;
    for (const struct dirent *entry; (entry = next_entry(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid <= 0)
            continue;
        int process = openat(dirfd(processes), entry->d_name, O_PATH | O_CLOEXEC);
        if (matches(process, pid, what))
            add_process(&list, ++count, entry->d_name, process);
        close_fd(process);
    }
    closedir(processes);
    return list;
}

/* If the tree cannot be read to its end, only its first part is searched for. */
struct process_list processes_using(int root, const char *path)
{
    struct files files = {.visitor = {.label = path, .enter = gather}};
    tree_visit_quietly(root, ".", &files.visitor);
    if (!files.all)
        return (struct process_list){0};
    qsort(files.all, files.count, sizeof *files.all, compare);
    struct process_list list = search(uses_files, &files);
    free(files.all);
    return list;
}

struct process_list processes_working_in(const char *path)
{
    return search(works_below, path);
}

struct process_list processes_with_view(int slot, const char *name, const char *path)
{
    struct statx status;
    if (statx(slot, name, AT_SYMLINK_NOFOLLOW, STATX_INO, &status) != 0)
        return (struct process_list){0};
    struct file root = file_of(&status);
    struct view view = {.tree = {.all = &root, .count = 1}};
    snprintf(view.link, sizeof view.link, "root%s", path);
    return search(has_view, &view);
}
