#include "common/fs/accounts.h"

#include "common/fs/inode.h"
#include "common/fs/trust.h"
#include "common/sys/scratch.h"
#include "common/sys/sys.h"
#include "common/sys/text.h"

#include <errno.h>
#include <string.h>

#define WORD_SIZE 256

enum { FIELD_NAME, FIELD_ID = 2, FIELD_GROUP_OR_MEMBER };

/* A file, read word by word, since a group's line has no limit. It fills a scratch buffer. */
struct table {
    int fd;
    bool failed;
    size_t start, end;
    unsigned field; /* the place of `word` in its line */
    char separator; /* that came after `word` */
    char word[WORD_SIZE], account[WORD_SIZE];
    char bytes[SCRATCH_SIZE - 3 * WORD_SIZE];
};

static void open_table(struct table *table, const char *path)
{
    struct inode file;
    table->fd = sys_open(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    table->start = table->end = 0;
    table->separator = '\n';
    if (table->fd < 0)
        table->failed |= table->fd != -ENOENT;
    else
        table->failed |= inode_of(table->fd, &file) != 0 || !S_ISREG(file.mode) ||
                         !uid_may_be_root(file.owner) || (file.mode & (S_IWGRP | S_IWOTH));
}

static void close_table(const struct table *table)
{
    if (table->fd >= 0)
        sys_close(table->fd);
}

/* Returns 0 at the end of the file. */
static char next_byte(struct table *table)
{
    if (table->start == table->end) {
        long length = SYS(read, table->fd, table->bytes, sizeof table->bytes);
        table->failed |= length < 0;
        if (length <= 0)
            return 0;
        table->start = 0;
        table->end = (size_t)length;
    }
    return table->bytes[table->start++];
}

static bool next_word(struct table *table)
{
    if (table->fd < 0 || table->failed || !table->separator)
        return false;
    if (table->separator == '\n')
        table->field = 0;
    else if (table->separator == ':')
        table->field++;
    struct text word = text_in(table->word, sizeof table->word);
    while (!strchr(":,\n", table->separator = next_byte(table)))
        text_add_bytes(&word, &table->separator, 1);
    return true;
}

static bool word_is_number(const struct table *table, uint32_t number)
{
    char buffer[12];
    struct text digits = text_in(buffer, sizeof buffer);
    text_add_number(&digits, number, 10);
    return strcmp(table->word, buffer) == 0;
}

/* Leaves the account's name in `account` and its primary group in `word`. */
static bool find_account(struct table *table, uid_t uid)
{
    while (next_word(table)) {
        if (table->field == FIELD_NAME)
            memcpy(table->account, table->word, WORD_SIZE);
        if (table->field == FIELD_ID && table->account[0] != '#' && word_is_number(table, uid))
            return next_word(table);
    }
    return false;
}

static bool find_member(struct table *table, gid_t gid)
{
    for (bool comment = false, wanted = false; next_word(table);) {
        if (table->field == FIELD_NAME)
            comment = table->word[0] == '#';
        if (table->field == FIELD_ID)
            wanted = !comment && word_is_number(table, gid);
        if (table->field == FIELD_GROUP_OR_MEMBER && wanted && !strcmp(table->word, table->account))
            return true;
    }
    return false;
}

enum membership account_is_in_group(uid_t uid, gid_t gid)
{
    struct table *table = scratch_take();
    if (!table)
        return MEMBER_UNKNOWN;
    table->failed = false;
    open_table(table, "/etc/passwd");
    bool listed = find_account(table, uid), member = listed && word_is_number(table, gid);
    close_table(table);
    if (listed && !member) {
        open_table(table, "/etc/group");
        member = find_member(table, gid);
        close_table(table);
    }
    enum membership answer = member ? MEMBER_YES : MEMBER_NO;
    if (table->failed)
        answer = MEMBER_UNKNOWN;
    scratch_return(table);
    return answer;
}

static bool find_name(struct table *table, const char *name, size_t length)
{
    for (bool wanted = false; next_word(table);) {
        if (table->field == FIELD_NAME)
            wanted = strlen(table->word) == length && memcmp(table->word, name, length) == 0;
        if (table->field == FIELD_ID && wanted)
            return true;
    }
    return false;
}

bool account_find(const char *name, size_t length, char *digits, size_t size)
{
    struct table *table = scratch_take();
    if (!table)
        return false;
    table->failed = false;
    open_table(table, "/etc/passwd");
    bool found = find_name(table, name, length) && memccpy(digits, table->word, '\0', size);
    close_table(table);
    scratch_return(table);
    return found;
}
