#include "common/fs/accounts.h"

#include "common/fs/inode.h"
#include "common/fs/trust.h"
#include "common/sys/sys.h"
#include "common/sys/text.h"

#include <errno.h>
#include <string.h>

enum field { NAME, ID = 2, GROUP_OR_MEMBERS };

/* A whole file, since a group's line has no limit. One that is missing counts as empty. */
struct table {
    const char *text; /* NULL if the file cannot be read or does not count */
    size_t mapped;
};

static struct table read_table(const char *path)
{
    struct inode file;
    int fd = sys_open(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    if (fd < 0)
        return (struct table){fd == -ENOENT ? "" : NULL, 0};
    bool counts = inode_of(fd, &file) == 0 && S_ISREG(file.mode) && uid_may_be_root(file.owner) &&
                  !(file.mode & (S_IWGRP | S_IWOTH));
    size_t size = (size_t)file.size;
    char *text = counts ? sys_map(size + 1, MAP_PRIVATE | MAP_ANONYMOUS, -1) : NULL;
    bool is_whole = text && SYS(read, fd, text, size) == (long)size;
    sys_close(fd);
    if (text && !is_whole)
        SYS(munmap, text, size + 1);
    return is_whole ? (struct table){text, size + 1} : (struct table){0};
}

static void free_table(struct table table)
{
    if (table.mapped)
        SYS(munmap, table.text, table.mapped);
}

/* The end of the line, if it has too few. */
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
static enum membership is_listed_in_group(const char *account, struct text gid)
{
    struct table groups = read_table("/etc/group");
    const char *line = groups.text;
    while ((line = find_line(line, ID, gid.data, gid.length)) && !has_member(line, account))
        line = strchr(line, '\n');
    free_table(groups);
    if (!groups.text)
        return MEMBER_UNKNOWN;
    return line ? MEMBER_YES : MEMBER_NO;
}

enum membership account_is_in_group(uid_t uid, gid_t gid)
{
    char digits[2][12];
    struct text user = text_in(digits[0], sizeof *digits),
                group = text_in(digits[1], sizeof *digits);
    text_add_number(&user, uid, 10);
    text_add_number(&group, gid, 10);
    struct table accounts = read_table("/etc/passwd");
    const char *account = find_line(accounts.text, ID, user.data, user.length);
    enum membership answer = accounts.text ? MEMBER_NO : MEMBER_UNKNOWN;
    if (account && is_word(field_of(account, GROUP_OR_MEMBERS), group.data, group.length))
        answer = MEMBER_YES;
    else if (account)
        answer = is_listed_in_group(account, group);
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
