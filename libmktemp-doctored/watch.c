#include "libmktemp-doctored/doctored.h"

#include <errno.h>
#include <execinfo.h>
#include <link.h>
#include <string.h>

#include "common/fs/fs.h"
#include "common/fs/walk.h"
#include "common/sys/libc.h"
#include "common/sys/sys.h"
#include "common/sys/text.h"
#include "libmktemp-doctored/script/script.h"

#define MAX_FRAMES 24

/* No call is sent before this is set, or while this thread is sending another. */
static const struct link_map *our_library;
static __thread bool is_sending;

static pid_t loaded_in;
static struct missed *missed;

static void map_missed(void)
{
    char name[sizeof options()->watcher.sun_path + sizeof MISSED_SUFFIX];
    struct text text = text_in(name, sizeof name);
    text_add(&text, options()->watcher.sun_path);
    text_add(&text, MISSED_SUFFIX);
    int fd = sys_open(AT_FDCWD, name, O_RDWR | O_NOFOLLOW, 0);
    if (fd >= 0) {
        missed = sys_map(sizeof *missed, MAP_SHARED, fd);
        sys_close(fd);
    }
}

void watch_note_missed(const char *program)
{
    if (!missed)
        return;
    for (size_t i = 0; i < MISSED_NAMES && i < missed->count; i++)
        if (strncmp(missed->programs[i], program, sizeof *missed->programs - 1) == 0)
            return;
    uint32_t slot = __atomic_fetch_add(&missed->count, 1, __ATOMIC_RELAXED);
    if (slot < MISSED_NAMES) {
        struct text name = text_in(missed->programs[slot], sizeof *missed->programs);
        text_add(&name, program);
    }
}

/* The first backtrace() loads the unwinder, which must not happen inside a wrapper. */
void watch_start(void)
{
    void *frame;
    int saved = errno;

    if (!options()->watcher.sun_path[0])
        return;
    backtrace(&frame, 1);
    map_missed();
    loaded_in = sys_getpid();
    our_library = libc_object_at(&our_library);
    watch_use("", USE_LOAD, AT_FDCWD, "", 0, 0);
    errno = saved;
}

const char *watch_library(void)
{
    return our_library ? our_library->l_name : NULL;
}

static bool trusts(uid_t owner)
{
    return owner == 0 || owner == sys_geteuid();
}

/* A link of our own in a sticky directory does not count as safe: `hardshim race` may have planted
 * it, and must see what is done with it. */
static bool cannot_be_swapped(const struct walk *walk)
{
    const struct inode *directory = &walk->directory;
    bool is_sticky = (directory->mode & S_ISVTX) && directory->trusted;
    bool is_own = is_sticky && walk->inode.trusted && !S_ISLNK(walk->inode.mode);
    return !directory_is_exposed(directory) || is_own || strcmp(walk->name, "..") == 0;
}

/* Most calls read or probe a public file where nobody can interfere. Those are not sent. */
static bool is_worth_sending(enum use use, int dirfd, const char *path, int flags)
{
    bool reads = use == USE_OPEN && (flags & O_ACCMODE) == O_RDONLY && !(flags & O_CREAT);
    if (!reads && use != USE_PROBE_FOUND)
        return true;
    struct walk walk = {
        .start = dirfd, .path = path, .trusts = trusts, .follows_last = !(flags & O_NOFOLLOW)};
    int error = walk_to_end(&walk, cannot_be_swapped);
    bool is_private = !error && S_ISREG(walk.inode.mode) && !(walk.inode.mode & S_IROTH);
    walk_end(&walk);
    return error == -EACCES || directory_is_exposed(&walk.directory) || (reads && is_private);
}

static void add_frames(struct text *out, void *const *frames, int count)
{
    for (int i = 0; i < count; i++) {
        const struct link_map *object = libc_object_at(frames[i]);
        if (!object || object == our_library)
            continue;
        text_add_number(out, (uintptr_t)frames[i] - object->l_addr, 16);
        text_add(out, " ");
        text_add(out, object->l_name);
        text_add(out, "\n");
    }
}

static bool is_called_by_jdk(void *const *frames, int count)
{
    for (int i = 0; i < count; i++) {
        const struct link_map *object = libc_object_at(frames[i]);
        if (object != our_library)
            return object &&
                   (strstr(object->l_name, "/libjava.so") || strstr(object->l_name, "/libnio.so"));
    }
    return false;
}

/* Node and Java run their own code to answer. They cannot in a forked child, which lacks their
 * other threads, and V8 forbids it in the fast path by which Node checks for files. */
static bool ask_interpreter(struct script *script, enum use use, bool by_jdk)
{
    if (bash_line(script) || python_line(script) || perl_line(script) || ruby_line(script))
        return true;
    if (use == USE_PROBE_MISSING || use == USE_PROBE_FOUND || sys_getpid() != loaded_in)
        return false;
    return by_jdk ? java_line(script) : node_line(script);
}

static void end_text(struct text *out)
{
    text_add_bytes(out, "", 1);
}

/* Returns the size of the message, 0 if there is nothing to send, or -1 if it does not fit. */
static long compose(struct message *message, const char *function, int dirfd, const char *path)
{
    struct text out = text_in(message->texts, sizeof message->texts);
    enum use use = message->use;
    bool has_name = use != USE_FORK && use != USE_LOAD;
    void *frames[MAX_FRAMES];
    int count = has_name && use != USE_EXEC ? backtrace(frames, MAX_FRAMES) : 0;

    text_add(&out, function);
    end_text(&out);
    if (path[0] != '/' && has_name) {
        long length = path_of_descriptor(dirfd, out.data + out.length, PATH_MAX);
        if (length <= 0) /* a pipe, a bad descriptor or a removed directory */
            return length == -ENAMETOOLONG ? -1 : 0;
        out.length += (size_t)length;
    }
    end_text(&out);
    text_add(&out, path);
    end_text(&out);
    struct script script = {.file = &out};
    bool in_script =
        use != USE_LOAD && ask_interpreter(&script, use, is_called_by_jdk(frames, count));
    end_text(&out);
    if (out.cut)
        return -1;
    if (use == USE_FORK && !in_script)
        return 0;
    message->language = script.language;
    message->line = script.line;
    message->in_temp_module = script.in_temp_module;
    add_frames(&out, frames, count);
    return (long)(offsetof(struct message, texts) + out.length + 1);
}

/* Returns the answer, or a negative number if the call could not be sent. */
static long send_call(const char *function, enum use use, int dirfd, const char *path, int flags,
                      mode_t mode)
{
    struct message *message = scratch_take();
    if (!message)
        return -ENOMEM;
    int saved = errno;
    message->use = use;
    message->flags = flags;
    message->mode = mode;
    is_sending = true;
    long result = compose(message, function, dirfd, path);
    is_sending = false;
    if (result > 0)
        result = handshake(&options()->watcher, message, (size_t)result);
    scratch_return(message);
    errno = saved;
    return result;
}

enum answer watch_use(const char *function, enum use use, int dirfd, const char *path, int flags,
                      mode_t mode)
{
    if (!our_library || is_sending || !is_worth_sending(use, dirfd, path, flags))
        return ANSWER_GO_ON;
    long answer = send_call(function, use, dirfd, path, flags, mode);
    if (answer >= 0)
        return (enum answer)answer;
    watch_note_missed(program_invocation_name);
    return ANSWER_GO_ON;
}

/* The program will not load this library if its account or root cannot read it, or if its real
 * and effective ids differ. */
bool watch_launch(const char *function, int dirfd, const char *path)
{
    if (!our_library || is_sending)
        return false;
    bool is_set_id = sys_getuid() != sys_geteuid() || SYS(getgid) != SYS(getegid);
    long error = SYS(faccessat, dirfd, path, X_OK);
    if (error == -ENOENT || error == -ENOTDIR || (error == -EACCES && !is_set_id))
        return false;
    if (is_set_id || SYS(faccessat, AT_FDCWD, our_library->l_name, R_OK) != 0 ||
        send_call(function, USE_EXEC, dirfd, path, 0, 0) < 0)
        watch_note_missed(path);
    return true;
}
