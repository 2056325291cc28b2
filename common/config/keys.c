#include "common/config/config.h"
#include "common/fs/fs.h"
#include "common/sys/text.h"

#include <limits.h>
#include <string.h>

#define MAX_WORDS 8
#define RULE_PREFIX "raceguard.rule."
#define MODES {"deny", "kill", "audit", "off"}, "expected deny, kill, audit or off"
#define BOOLEAN                                                                                    \
    {"no", "yes", "off", "on", "false", "true", "0", "1"},                                         \
        "expected yes, no, on, off, true, false, 1 or 0"
#define ARROW "->"
#define BLANKS " \t"

/* Words stand in the order of their enum. A boolean's are false and true in turn. */
static const struct {
    char name[32], variable[20], words[MAX_WORDS][9], complaint[60];
} keys[KEY_COUNT] = {
    [KEY_LOG] = {"log",
                 "HARDSHIM_LOG",
                 {"auto", "syslog", "stderr"},
                 "expected auto, syslog, stderr or an absolute file name"},
    [KEY_BACKTRACE] = {"backtrace", "HARDSHIM_BACKTRACE", BOOLEAN},
    [KEY_QUIET] = {"quiet", "HARDSHIM_QUIET", BOOLEAN},
    [KEY_SCAN] = {"raf.scan",
                  "RAF_SCAN",
                  {"auto", "memory", "off"},
                  "expected auto, memory or off"},
    [KEY_MODE] = {"raceguard.mode", "RACEGUARD_MODE", MODES},
    [KEY_STRICT] = {"raceguard.strict", "RACEGUARD_STRICT", BOOLEAN},
    [KEY_ALLOW] = {"raceguard.allow", "", {""}, "expected a glob that starts with / or *"},
    [KEY_TRUST] = {"raceguard.trust", "", {""}, "expected numeric uids, or names from /etc/passwd"},
    [KEY_LEVEL] = {"raceguard.level",
                   "RACEGUARD_LEVEL",
                   {"standard", "hardened"},
                   "expected standard or hardened"},
    [KEY_LINK] = {"raceguard.link",
                  "",
                  {""},
                  "expected LINK -> TARGET, two globs that start with / or *"},
    [KEY_SYSCALLS] = {"raceguard.syscalls", "", {"new", "classic"}, "expected new or classic"},
    [KEY_FIRST_RULE + RULE_APPEARED] = {RULE_PREFIX "appeared", "", MODES},
    [KEY_FIRST_RULE + RULE_FOREIGN_LINK] = {RULE_PREFIX "foreign-link", "", MODES},
    [KEY_FIRST_RULE + RULE_SWAP] = {RULE_PREFIX "swap", "", MODES},
    [KEY_FIRST_RULE + RULE_FOREIGN_READ] = {RULE_PREFIX "foreign-read", "", MODES},
    [KEY_FIRST_RULE + RULE_SQUATTER] = {RULE_PREFIX "squatter", "", MODES},
    [KEY_FIRST_RULE + RULE_OWN_LINK] = {RULE_PREFIX "own-link", "", MODES},
    [KEY_FIRST_RULE + RULE_SQUATTER_READ] = {RULE_PREFIX "squatter-read", "", MODES},
};

const char *config_word(enum config_key key, uint32_t number)
{
    return keys[key].words[number];
}

const char *config_rule_name(enum rule rule)
{
    return keys[KEY_FIRST_RULE + rule].name + strlen(RULE_PREFIX);
}

const char *config_variable(enum config_key key)
{
    return keys[key].variable[0] ? keys[key].variable : NULL;
}

static bool parse_word(enum config_key key, const char *text, uint32_t *number)
{
    bool is_boolean = key == KEY_BACKTRACE || key == KEY_QUIET || key == KEY_STRICT;
    for (uint32_t i = 0; i < MAX_WORDS && keys[key].words[i][0]; i++) {
        *number = is_boolean ? i % 2 : i;
        if (text_is_word(text, keys[key].words[i]))
            return true;
    }
    return false;
}

static bool parse_uid(const char *text, size_t length, uint32_t *uid)
{
    uint64_t number = 0;
    const char *at = text;
    for (; *at >= '0' && *at <= '9' && number < UINT32_MAX; at++)
        number = number * 10 + (uint64_t)(*at - '0');
    *uid = (uint32_t)number;
    return length && at == text + length && number < UINT32_MAX;
}

bool config_next_account(const char **list, uint32_t *uid)
{
    char digits[12];
    *list += strspn(*list, BLANKS ",");
    size_t length = strcspn(*list, BLANKS ",");
    bool known = parse_uid(*list, length, uid);
    if (!known && length && account_find(*list, length, digits, sizeof digits))
        known = parse_uid(digits, strlen(digits), uid);
    if (known)
        *list += length;
    return known;
}

static bool is_account_list(const char *list)
{
    bool has_any = false;
    for (uint32_t uid; config_next_account(&list, &uid);)
        has_any = true;
    return has_any && !*list;
}

static bool is_path_glob(const char *text)
{
    return *text == '/' || *text == '*';
}

/* The names that the globs meet have no slash at their end. */
size_t config_glob_length(const char *glob, size_t length)
{
    while (length > 1 && strchr(BLANKS, glob[length - 1]) && glob[length - 2] != '\\')
        length--;
    while (length > 1 && glob[length - 1] == '/')
        length--;
    return length;
}

/* An arrow within a name is written "-\>". */
static bool parse_link(const char *text, struct config_value *value)
{
    const char *arrow = strstr(text, ARROW);
    if (!arrow || !is_path_glob(text))
        return false;
    const char *after = arrow + strlen(ARROW);
    value->number = (uint32_t)(arrow - text);
    value->target = after + strspn(after, BLANKS);
    return is_path_glob(value->target) && !strstr(after, ARROW);
}

static bool parse(enum config_key key, const char *text, struct config_value *value)
{
    if (key == KEY_LOG && *text == '/') {
        value->number = LOG_TO_FILE;
        return strlen(text) < PATH_MAX;
    }
    if (key == KEY_ALLOW)
        return is_path_glob(text);
    if (key == KEY_TRUST)
        return is_account_list(text);
    if (key == KEY_LINK)
        return parse_link(text, value);
    return parse_word(key, text, &value->number);
}

const char *config_parse_value(enum config_key key, const char *text, struct config_value *value)
{
    *value = (struct config_value){.key = key, .text = text};
    return parse(key, text, value) ? NULL : keys[key].complaint;
}

static const char *parse_pair(const struct config_line *line, struct config_value *value)
{
    for (enum config_key key = 0; key < KEY_COUNT; key++)
        if (text_is_word(line->name, keys[key].name))
            return config_parse_value(key, line->value, value);
    return "unknown key";
}

bool config_read_setting(struct config_reader *reader, struct config_line *line,
                         struct config_value *value)
{
    if (!config_read(reader, line))
        return false;
    if (line->kind == CONFIG_SECTION && !is_path_glob(line->name)) {
        line->kind = CONFIG_BAD_SECTION;
        line->cause = "expected a program's absolute path, or a glob that starts with / or *";
    } else if (line->kind == CONFIG_PAIR) {
        line->cause = parse_pair(line, value);
        line->kind = line->cause ? CONFIG_BAD_LINE : CONFIG_PAIR;
    }
    return true;
}
