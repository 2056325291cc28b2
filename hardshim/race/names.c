#include "hardshim/race/names.h"

#include "hardshim/cli.h"

#include <ctype.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdint.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define NAME_LIMIT 20000

struct name *names;
size_t name_count;

static int watcher;
static struct timespec run_start;

static bool is_after_start(int64_t seconds, int64_t nanoseconds)
{
    if (seconds != run_start.tv_sec)
        return seconds > run_start.tv_sec;
    return nanoseconds > run_start.tv_nsec;
}

/* Files are stamped from the coarse clock, so that must pass the start before the command runs. */
void names_begin_run(void)
{
    struct timespec coarse;
    clock_gettime(CLOCK_REALTIME, &run_start);
    do {
        usleep(1000);
        clock_gettime(CLOCK_REALTIME_COARSE, &coarse);
    } while (!is_after_start(coarse.tv_sec, coarse.tv_nsec));
    for (size_t i = 0; i < name_count; i++)
        names[i].matched = false;
}

static bool lies_under(const char *path, const char *top)
{
    size_t length = strlen(top);
    return strncmp(path, top, length) == 0 && (!path[length] || path[length] == '/');
}

static bool is_system_directory(const char *path)
{
    static const char *const tops[] = {"/bin", "/boot", "/dev", "/etc",  "/lib", "/lib32", "/lib64",
                                       "/opt", "/proc", "/run", "/sbin", "/sys", "/usr",   "/var"};
    if (lies_under(path, "/var/tmp") || lies_under(path, "/dev/shm"))
        return false;
    for (size_t i = 0; i < sizeof tops / sizeof *tops; i++)
        if (lies_under(path, tops[i]))
            return true;
    return strcmp(path, "/") == 0;
}

static bool in_word(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

/* Random letters and pids vary from run to run; the punctuation around them does not. */
static const char *without_words(const char *text)
{
    char *shape = format("%s", text), *end = shape;
    for (; *text; text++)
        if (!in_word(*text))
            *end++ = *text;
    *end = '\0';
    return shape;
}

bool name_describe(const char *path, struct name *name)
{
    char copy[PATH_MAX], directory[PATH_MAX];
    struct statx status;
    if (path[0] != '/' || !memccpy(copy, path, '\0', sizeof copy) ||
        !realpath(dirname(copy), directory) ||
        statx(AT_FDCWD, directory, 0, STATX_BASIC_STATS | STATX_BTIME, &status) != 0 ||
        eaccess(directory, W_OK | X_OK) != 0)
        return false;
    bool exposed = (status.stx_mode & (S_IWGRP | S_IWOTH)) ||
                   (status.stx_uid != 0 && status.stx_uid != geteuid());
    bool is_new = (status.stx_mask & STATX_BTIME) &&
                  is_after_start(status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
    if (!exposed && (is_new || (status.stx_uid == 0 && is_system_directory(directory))))
        return false;
    *name = (struct name){
        .path = format("%s", path),
        .shape = format("%s/%s", is_new ? without_words(directory) : directory,
                        without_words(strrchr(path, '/') + 1)),
        .world_writable = status.stx_mode & S_IWOTH,
        .exposed = exposed,
    };
    return true;
}

int names_start_watching(void)
{
    names = keep(calloc(NAME_LIMIT, sizeof *names));
    watcher = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (watcher < 0)
        die("cannot watch for new files: %m; raise fs.inotify.max_user_instances");
    return watcher;
}

/* The command is stopped, so the watch is in place before it can create the name. */
void names_add(const char *path)
{
    struct name name;
    names_note_creations();
    if (!name_describe(path, &name))
        return;
    if (name_count == NAME_LIMIT)
        die("the command found over %d names missing; give it a smaller job", NAME_LIMIT);
    name.watch = inotify_add_watch(watcher, dirname(format("%s", path)), IN_CREATE);
    name.created = name.watch < 0; /* what cannot be watched cannot be ruled out */
    names[name_count++] = name;
}

static void note_creation(const struct inotify_event *event)
{
    for (size_t i = name_count; i-- > 0;) {
        if (event->mask & IN_Q_OVERFLOW) {
            names[i].created = true;
        } else if (event->mask == IN_CREATE && names[i].watch == event->wd &&
                   strcmp(strrchr(names[i].path, '/') + 1, event->name) == 0) {
            names[i].created = true;
            return;
        }
    }
}

void names_note_creations(void)
{
    _Alignas(struct inotify_event) char buffer[4096];
    for (ssize_t size; (size = read(watcher, buffer, sizeof buffer)) > 0;) {
        for (const char *at = buffer; at < buffer + size;) {
            const struct inotify_event *event = (const void *)at;
            note_creation(event);
            at += sizeof *event + event->len;
        }
    }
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

const struct name *names_match(const struct name *name)
{
    struct name *best = NULL;
    size_t most = 0;
    for (size_t i = 0; i < name_count; i++) {
        if (names[i].matched || strcmp(names[i].shape, name->shape) != 0)
            continue;
        size_t words = words_in_common(names[i].path, name->path);
        if (!best || words > most) {
            best = &names[i];
            most = words;
        }
    }
    if (best)
        best->matched = true;
    return best;
}
