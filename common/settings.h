/* Settings, copied once at load: programs overwrite their environment and chroot.
 * Every default is zero, and is the protective choice.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum log_target { LOG_TO_AUTO, LOG_TO_SYSLOG, LOG_TO_STDERR, LOG_TO_FILE };
enum raf_scan { RAF_SCAN_AUTO, RAF_SCAN_MEMORY, RAF_SCAN_OFF };
enum raceguard_mode { RACEGUARD_DENY, RACEGUARD_KILL, RACEGUARD_AUDIT, RACEGUARD_OFF };
enum raceguard_level { LEVEL_STANDARD, LEVEL_HARDENED };

/* The race guard's rules. The level `standard` has those before RULE_FOREIGN_READ. */
enum rule {
    RULE_APPEARED,
    RULE_FOREIGN_LINK,
    RULE_SWAP,
    RULE_FOREIGN_READ,
    RULE_SQUATTER,
    RULE_OWN_LINK,
    RULE_COUNT
};

#define RULE_BIT(rule) (1U << (rule))

struct settings {
    enum log_target log;
    enum raf_scan raf_scan;
    enum raceguard_mode raceguard_mode;
    enum raceguard_level raceguard_level;
    struct {
        bool is_set;
        enum raceguard_mode mode;
    } rules[RULE_COUNT];
    bool backtrace;
    bool raceguard_strict;
    const char *log_file;
    struct exemptions *exemptions; /* NULL if there are none */
};

/* For settings() alone. */
extern struct settings settings_current __attribute__((visibility("hidden")));
extern bool settings_claimed __attribute__((visibility("hidden")));
void settings_load(void);

/* Loads on first use, so it may be called before our constructor. It keeps errno. */
inline const struct settings *settings(void)
{
    if (__builtin_expect(!__atomic_load_n(&settings_claimed, __ATOMIC_ACQUIRE), 0))
        settings_load();
    return &settings_current;
}

/* A variable's value; NULL if it is unset or empty, or if the environment does not count. */
const char *settings_variable(const char *name);

/* Logs that a variable has a bad value. `expected` completes "expected ...". */
void settings_reject(const char *name, const char *value, const char *expected);

/* What a rule does when it objects, by the mode, the level and its own line. */
enum raceguard_mode settings_mode_of(enum rule rule);

static inline bool rule_is_on(enum rule rule)
{
    return settings_mode_of(rule) != RACEGUARD_OFF;
}

/* Whether a raceguard.link line matches both absolute names. */
bool settings_names_link(const char *link, const char *target);

/* Whether a raceguard.allow glob matches the path. */
bool settings_allows(const char *absolute_path);

/* Whether raceguard.trust lists the uid. Decisions ask uid_is_trusted() instead. */
bool settings_trusts(uid_t uid);
