#include "common/fs/fs.h"
#include "common/sys/sys.h"
#include "common/sys/text.h"

#include <errno.h>
#include <string.h>

enum field { NAME, ID = 2, GROUP_OR_MEMBERS };

/* A whole file, since a group's line has no limit. One of the usual size takes a scratch buffer,
 * which a memory limit or a seccomp filter cannot deny. */
struct table {
    const char *text; /* NULL if the file cannot be read or does not count; "" if it is missing */
    char *buffer;
    size_t size;
};

static struct table read_table(const char *path)
{
    struct inode file;
    struct table table = {0};
    int fd = sys_open(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    if (fd < 0)
        return (struct table){.text = fd == -ENOENT ? "" : NULL};
    if (inode_of(fd, &file) == 0 && S_ISREG(file.mode) && uid_may_be_root(file.owner) &&
        !(file.mode & (S_IWGRP | S_IWOTH))) {
        table.size = (size_t)file.size;
        table.buffer = table.size < SCRATCH_SIZE
                           ? scratch_take()
                           : sys_map(table.size + 1, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    }
    if (table.buffer && SYS(read, fd, table.buffer, table.size) == (long)table.size) {
        table.buffer[table.size] = '\0';
        table.text = table.buffer;
    }
    sys_close(fd);
    return table;
}

static void free_table(struct table table)
{
    if (table.size < SCRATCH_SIZE)
        scratch_return(table.buffer);
    else if (table.buffer)
        SYS(munmap, table.buffer, table.size + 1);
}

/* Returns the end of the line if that has too few fields. */
static const char *field_of(const char *line, enum field field)
{
    for (; field > 0 && *(line += strcspn(line, ":\n")) == ':'; field--)
        line++;
    return line;
}

static bool is_word(const char *text, const char *word, size_t length)
{
    return strcspn(text, ":,\n") == length && memcmp(text, word, length) == 0;
}

/* The first line from `line` on that has this word in this field; or NULL. */
static const char *find_line(const char *line, enum field field, const char *word, size_t length)
{
    for (; line && *(line += strspn(line, "\n")); line = strchr(line, '\n'))
        if (*line != '#' && is_word(field_of(line, field), word, length))
            return line;
    return NULL;
}

static bool has_member(const char *group, const char *account)
{
    for (const char *member = field_of(group, GROUP_OR_MEMBERS);; member++) {
        if (is_word(member, account, strcspn(account, ":")))
            return true;
        if (*(member += strcspn(member, ",\n")) != ',')
            return false;
    }
}

/* A long group may be split into several lines. */
static enum membership is_listed_in_group(const char *account, const char *gid)
{
    struct table groups = read_table("/etc/group");
    const char *line = groups.text;
    while ((line = find_line(line, ID, gid, strlen(gid))) && !has_member(line, account))
        line = strchr(line, '\n');
    free_table(groups);
    if (!groups.text)
        return MEMBER_UNKNOWN;
    return line ? MEMBER_YES : MEMBER_NO;
}

enum membership account_is_in_group(uid_t uid, gid_t gid)
{
    struct digits user = digits_of(uid), group = digits_of(gid);
    struct table accounts = read_table("/etc/passwd");
    const char *account = find_line(accounts.text, ID, user.text, strlen(user.text));
    enum membership answer = accounts.text ? MEMBER_NO : MEMBER_UNKNOWN;
    if (account && is_word(field_of(account, GROUP_OR_MEMBERS), group.text, strlen(group.text)))
        answer = MEMBER_YES;
    else if (account)
        answer = is_listed_in_group(account, group.text);
    free_table(accounts);
    return answer;
}

bool account_find(const char *name, size_t length, char *digits, size_t size)
{
    struct table accounts = read_table("/etc/passwd");
    const char *account = find_line(accounts.text, NAME, name, length);
    struct text uid = text_in(digits, size);
    if (account)
        text_add_bytes(&uid, field_of(account, ID), strcspn(field_of(account, ID), ":\n"));
    free_table(accounts);
    return uid.length && !uid.cut;
}
