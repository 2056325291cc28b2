/* From the config files to valid values. settings.h holds those that a process has loaded. */
#pragma once

#include "common/config/reader.h"

#include <stdint.h>

/* keys.c. The settings' names and their valid values. Nothing here has state or logs. */

/* The first value of each is the default, and is the protective choice. */
enum log_target { LOG_TO_AUTO, LOG_TO_SYSLOG, LOG_TO_STDERR, LOG_TO_FILE };
enum raf_scan { RAF_SCAN_AUTO, RAF_SCAN_MEMORY, RAF_SCAN_OFF };
enum raceguard_mode { RACEGUARD_DENY, RACEGUARD_KILL, RACEGUARD_AUDIT, RACEGUARD_OFF };
enum raceguard_level { LEVEL_STANDARD, LEVEL_HARDENED };
enum raceguard_syscalls { SYSCALLS_NEW, SYSCALLS_CLASSIC };

/* The race guard's rules. See rules_of_level(). */
enum rule {
    RULE_APPEARED,
    RULE_FOREIGN_LINK,
    RULE_SWAP,
    RULE_FOREIGN_READ,
    RULE_SQUATTER,
    RULE_OWN_LINK,
    RULE_SQUATTER_READ,
    RULE_COUNT
};

#define RULE_BIT(rule) (1U << (rule))

/* A level turns on this many rules, from the first. None turns on `squatter-read`. */
static inline enum rule rules_of_level(enum raceguard_level level)
{
    return level == LEVEL_HARDENED ? RULE_SQUATTER_READ : RULE_FOREIGN_READ;
}

enum config_key {
    KEY_LOG,
    KEY_BACKTRACE,
    KEY_QUIET,
    KEY_SCAN,
    KEY_MODE,
    KEY_STRICT,
    KEY_ALLOW,
    KEY_TRUST,
    KEY_LEVEL,
    KEY_LINK,
    KEY_SYSCALLS,
    KEY_FIRST_RULE, /* one key for each rule */
    KEY_COUNT = KEY_FIRST_RULE + RULE_COUNT
};

struct config_value {
    enum config_key key;
    uint32_t number; /* a word's place in its enum, or a boolean */
    const char *text;
    const char *target; /* for raceguard.link: the second glob, after the first `number` bytes */
};

/* The word for a value of a key that takes words. */
const char *config_word(enum config_key key, uint32_t number);

/* As events and keys spell it. */
const char *config_rule_name(enum rule rule);

/* The length of one side of a raceguard.link line, without the blanks and slashes at its end. */
size_t config_glob_length(const char *glob, size_t length);

/* Takes the next account off a raceguard.trust line. Returns false at its end, which leaves `*list`
 * empty, or at a word that is no uid and no name in /etc/passwd. */
bool config_next_account(const char **list, uint32_t *uid);

/* The environment variable for a key, or NULL. */
const char *config_variable(enum config_key key);

/* Returns NULL, or what is wrong with `text`. */
const char *config_parse_value(enum config_key key, const char *text, struct config_value *value);

/* config_read() for hardshim.conf: an unknown key, a bad value or a section that is no path comes
 * back as a bad line or section. A pair also fills `value`. */
bool config_read_setting(struct config_reader *reader, struct config_line *line,
                         struct config_value *value);

/* section.c. Whether a section of hardshim.conf is about the running program. */

enum section_match {
    SECTION_OTHER,
    SECTION_OURS,
    SECTION_UNSAFE,  /* it matches, by a path that someone untrusted could have arranged */
    SECTION_UNKNOWN, /* /proc cannot tell which program this is */
};

/* `program` is an absolute path with no link in it, "" for none, or NULL for this process. */
enum section_match config_match_section(const char *name, const char *program);

/* file.c. /etc/hardshim.conf, and then each *.conf of its directory in byte order. Errors are
 * collected in a second reading, since they can be logged only once the log target is known.
 *
 * Reading needs one descriptor, as the loader did, and only static memory, so that the limits set
 * by the caller of a set-id program cannot hide a file.
 */

#define CONFIG_PATH "/etc/hardshim.conf"
#define CONFIG_DIRECTORY "/etc/hardshim.conf.d"

struct config_error {
    enum { IGNORED_SETTING, IGNORED_SECTION, IGNORED_FILE } ignored;
    const char *cause;
    const char *path;         /* NULL for the environment */
    unsigned line;            /* or 0 */
    const char *name, *value; /* may be NULL */
};

/* Calls `apply` for each valid setting that is meant for the program, in the order of reading.
 * `program` is as for config_match_section. Returns false if there are errors. */
bool config_files_read(const char *program, void (*apply)(const struct config_value *, void *),
                       void *context);

/* Reads the files again, for their errors. It stops after ten bad lines in each. */
void config_files_each_error(void (*visit)(const struct config_error *));
