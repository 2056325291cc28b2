/* A section may weaken a guard, so no user may be able to aim it at another program:
 *
 * - A name that leads here through links counts only if nobody untrusted can change where it leads.
 * - A set-id program can be hard-linked to a name of its caller's choice, so there the
 *   executable's own path must pass the same test.
 */
#include "common/config_section.h"

#include "common/glob.h"
#include "common/library.h"
#include "common/path.h"
#include "common/scratch.h"
#include "common/sys.h"
#include "common/text.h"
#include "common/trust.h"
#include "common/walk.h"

#include <string.h>

#define HALF (SCRATCH_SIZE / 2)

static bool is_protected(const struct inode *entry)
{
    return uid_is_root_or_self(entry->owner) &&
           (S_ISLNK(entry->mode) || !(entry->mode & (S_IWGRP | S_IWOTH)));
}

/* Puts the text of `link` before `rest`, which lies in `room`. */
static char *expand_link(const char *link, char *room, char *rest)
{
    long length = SYS(readlinkat, AT_FDCWD, link, room, rest - room);
    if (length <= 0 || length >= rest - room)
        return NULL;
    return memmove(rest - length, room, (size_t)length);
}

/* By name, unlike common/walk.h, because a set-id program's caller may have left us no descriptor.
 * That cannot race: each step is inside a directory already found safe. */
static bool resolve_safely(const char *path, char *buffer, struct inode *entry)
{
    size_t size = strlen(path) + 1;
    if (size > HALF || inode_at(AT_FDCWD, "/", 0, entry) != 0)
        return false;
    struct text done = text_in(buffer, HALF);
    char *rest = memcpy(buffer + SCRATCH_SIZE - size, path, size);
    for (int links = 0; *rest;) {
        size_t parent = done.length;
        rest += strspn(rest, "/");
        size_t length = strcspn(rest, "/");
        text_add(&done, "/");
        text_add_bytes(&done, rest, length);
        rest += length;
        if (!is_protected(entry) || done.cut ||
            inode_at(AT_FDCWD, done.data, AT_SYMLINK_NOFOLLOW, entry) != 0)
            return false;
        if (!S_ISLNK(entry->mode))
            continue;
        rest = expand_link(done.data, buffer + HALF, rest);
        if (!rest || ++links > WALK_MAX_LINKS)
            return false;
        done.length = *rest == '/' ? 0 : parent;
    }
    return true;
}

static bool leads_safely_to(const char *path, const struct inode *program)
{
    struct inode found;
    char *buffer = scratch_take();
    bool safe = buffer && resolve_safely(path, buffer, &found) && inode_same(&found, program);
    scratch_return(buffer);
    return safe;
}

static enum section_match match(const char *name, const char *executable)
{
    struct inode program, named;
    bool literal = !strpbrk(name, "*?[\\");
    bool by_name = glob_match(name, executable);
    if (by_name && !process_is_set_id())
        return SECTION_OURS;
    if (!by_name && (!literal || inode_at(AT_FDCWD, name, 0, &named) != 0))
        return SECTION_OTHER;
    if (inode_at(AT_FDCWD, "/proc/self/exe", 0, &program) != 0)
        return SECTION_UNKNOWN;
    if (!by_name && !inode_same(&named, &program))
        return SECTION_OTHER;
    return leads_safely_to(by_name ? executable : name, &program) ? SECTION_OURS : SECTION_UNSAFE;
}

enum section_match config_match_section(const char *name)
{
    char *executable = scratch_take();
    bool known = executable && path_of_executable(executable, SCRATCH_SIZE);
    enum section_match result = known ? match(name, executable) : SECTION_UNKNOWN;
    scratch_return(executable);
    return result;
}
