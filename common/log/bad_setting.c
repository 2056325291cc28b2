#include "common/config/config.h"
#include "common/config/settings.h"
#include "common/log/log.h"
#include "common/sys/sys.h"
#include "common/sys/text.h"

#include <string.h>

#define MARKER "/run/hardshim-told-"

/* An empty file in /run says that the error has been logged since its file was changed. */
static void log_once(const struct config_error *error, const struct event *event)
{
    struct inode file, marker;
    inode_at(AT_FDCWD, error->path, 0, &file);
    uint64_t hash = hash_pair(inode_identity(&file), (uint64_t)file.changed);
    hash = hash_bytes(hash_pair(hash, error->line), error->cause, strlen(error->cause));

    char name[sizeof MARKER + sizeof(struct digits)];
    stpcpy(stpcpy(name, MARKER), digits_of(hash).text);
    if (inode_at(AT_FDCWD, name, AT_SYMLINK_NOFOLLOW, &marker) == 0 || !event_log(event))
        return;
    int fd = sys_open(AT_FDCWD, name, O_RDONLY | O_CREAT | O_EXCL, 0444);
    if (fd >= 0)
        sys_close(fd);
}

/* A file's errors are outside the rate limit, which they must not use up before an attack. The
 * caller of a set-id or confined program sees its stderr, and may have no right to read the file.
 */
void log_bad_setting(const struct config_error *error)
{
    static const char actions[][16] = {[IGNORED_SETTING] = "ignore",
                                       [IGNORED_SECTION] = "ignore-section",
                                       [IGNORED_FILE] = "ignore-file"};
    struct digits line = digits_of(error->line);
    struct event event = {.event = "bad-setting",
                          .action = actions[error->ignored],
                          .path = error->path,
                          .reason = error->cause,
                          .extra = {{"line", error->line ? line.text : NULL},
                                    {"setting", error->name},
                                    {"value", error->value}},
                          .unlimited = error->path,
                          .no_backtrace = true};
    if (process_distrusts_environment())
        event.extra[1].value = event.extra[2].value = NULL;
    if (error->path && settings()->log != LOG_TO_STDERR)
        log_once(error, &event);
    else
        event_log(&event);
}
