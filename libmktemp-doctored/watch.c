#include "libmktemp-doctored/watch.h"

#include <errno.h>
#include <execinfo.h>
#include <link.h>
#include <string.h>

#include "common/fs/path.h"
#include "common/fs/walk.h"
#include "common/sys/libc.h"
#include "common/sys/sys.h"
#include "common/sys/text.h"
#include "libmktemp-doctored/options.h"
#include "libmktemp-doctored/peer.h"
#include "libmktemp-doctored/script.h"

#define MAX_FRAMES 24

/* Calls are not told before this is set, or while this thread is telling of another. */
static bool started;
static __thread bool telling;

/* The first backtrace() loads the unwinder, which must not happen inside a wrapper. */
void watch_start(void)
{
    void *frame;

    if (!options()->watcher.sun_path[0])
        return;
    backtrace(&frame, 1);
    started = true;
    watch_use("", USE_LOAD, AT_FDCWD, "", 0, 0);
}

static bool trusts(uid_t owner)
{
    return owner == 0 || owner == sys_geteuid();
}

/* ".." is never a link, so `hardshim race` does not count it as a name to swap. */
static bool is_fixed(const struct walk *walk)
{
    const struct inode *directory = &walk->directory;
    bool is_sticky = (directory->mode & S_ISVTX) && directory->trusted;
    return !directory_is_exposed(directory) || (is_sticky && walk->inode.trusted) ||
           strcmp(walk->name, "..") == 0;
}

/* Most calls read or probe a public file where nobody can interfere. Those are not told. */
static bool is_worth_telling(enum use use, int dirfd, const char *path, int flags)
{
    bool reads = use == USE_OPEN && (flags & O_ACCMODE) == O_RDONLY && !(flags & O_CREAT);
    if (!reads && use != USE_LOOK)
        return true;
    struct walk walk = {
        .start = dirfd, .path = path, .trusts = trusts, .follows_last = !(flags & O_NOFOLLOW)};
    int error = walk_to_end(&walk, is_fixed);
    bool is_private = !error && S_ISREG(walk.inode.mode) && !(walk.inode.mode & S_IROTH);
    walk_end(&walk);
    return error == -EACCES || directory_is_exposed(&walk.directory) || (reads && is_private);
}

static void add_frames(struct text *out)
{
    void *frames[MAX_FRAMES];
    const struct link_map *ours = libc_object_at(&started);
    int count = backtrace(frames, MAX_FRAMES);

    for (int i = 0; i < count; i++) {
        const struct link_map *object = libc_object_at(frames[i]);
        if (!object || object == ours)
            continue;
        text_add_number(out, (uintptr_t)frames[i] - object->l_addr, 16);
        text_add(out, " ");
        text_add(out, object->l_name);
        text_add(out, "\n");
    }
}

static void end_text(struct text *out)
{
    text_add_bytes(out, "", 1);
}

/* Returns the size of the message, or 0 if there is nothing to tell. */
static size_t compose(struct message *message, const char *function, int dirfd, const char *path)
{
    struct text out = text_in(message->texts, sizeof message->texts);
    bool in_temp_module = false;
    bool has_name = message->use != USE_LAUNCH && message->use != USE_LOAD;

    text_add(&out, function);
    end_text(&out);
    if (path[0] != '/' && has_name) {
        long length = path_of_descriptor(dirfd, out.data + out.length, PATH_MAX);
        if (length <= 0)
            return 0;
        out.length += (size_t)length;
    }
    end_text(&out);
    text_add(&out, path);
    end_text(&out);
    bool in_script = message->use != USE_LOAD && script_place(&out, &in_temp_module);
    end_text(&out);
    if (out.cut || (message->use == USE_LAUNCH && !in_script))
        return 0;
    message->in_temp_module = in_temp_module;
    if (has_name)
        add_frames(&out);
    return offsetof(struct message, texts) + out.length + 1;
}

enum answer watch_use(const char *function, enum use use, int dirfd, const char *path, int flags,
                      mode_t mode)
{
    if (!started || telling || !is_worth_telling(use, dirfd, path, flags))
        return ANSWER_GO_ON;
    struct message *message = scratch_take();
    if (!message) {
        peer_report_not_held(path, "no memory for the message", -ENOMEM);
        return ANSWER_GO_ON;
    }
    int saved = errno;
    enum answer answer = ANSWER_GO_ON;
    message->use = use;
    message->flags = (uint32_t)flags;
    message->mode = mode;
    telling = true;
    size_t size = compose(message, function, dirfd, path);
    telling = false;
    if (size)
        answer = peer_tell(&options()->watcher, message, size, path);
    scratch_return(message);
    errno = saved;
    return answer;
}

void watch_launch(const char *function)
{
    watch_use(function, USE_LAUNCH, AT_FDCWD, "", 0, 0);
}
