/* Settings, copied once at load, because programs overwrite their environment and chroot. They are
 * read-only from then on. Every default is zero.
 */
#pragma once

#include "common/config/file.h"
#include "common/fs/inode.h"

struct settings {
    enum log_target log;
    enum raf_scan raf_scan;
    enum raceguard_mode raceguard_mode;
    enum raceguard_level raceguard_level;
    enum raceguard_syscalls raceguard_syscalls;
    struct {
        bool is_set;
        enum raceguard_mode mode;
    } rules[RULE_COUNT];
    bool backtrace, quiet;
    bool raceguard_strict;
    const char *log_file;
    struct exemptions *exemptions; /* NULL if there are none */
    struct inode first_stderr;     /* events never go into a file that later takes its number */
};

/* For settings() alone. */
extern struct settings settings_current __attribute__((visibility("hidden")));
extern bool settings_loaded __attribute__((visibility("hidden")));
void settings_load_early(void);

/* Does nothing the second time. */
void settings_load(void);

/* Loads on first use, so it may be called before our constructor. It keeps errno. */
inline const struct settings *settings(void)
{
    if (__builtin_expect(!__atomic_load_n(&settings_loaded, __ATOMIC_ACQUIRE), 0))
        settings_load_early();
    return &settings_current;
}

/* A variable's value; NULL if it is unset or empty, or if the environment does not count. */
const char *settings_variable(const char *name);

/* Hands over each thing that was wrong with the file or the environment, if this library is the
 * one to speak of it. */
void settings_each_error(void (*visit)(const struct config_error *error));

/* Returns false for a key that is no mode, level, rule or choice of system calls. */
static inline bool settings_apply_mode(struct settings *draft, const struct config_value *value)
{
    if (value->key == KEY_SCAN) {
        draft->raf_scan = (enum raf_scan)value->number;
    } else if (value->key == KEY_MODE) {
        draft->raceguard_mode = (enum raceguard_mode)value->number;
    } else if (value->key == KEY_LEVEL) {
        draft->raceguard_level = (enum raceguard_level)value->number;
    } else if (value->key == KEY_SYSCALLS) {
        draft->raceguard_syscalls = (enum raceguard_syscalls)value->number;
    } else if (value->key >= KEY_FIRST_RULE) {
        draft->rules[value->key - KEY_FIRST_RULE].is_set = true;
        draft->rules[value->key - KEY_FIRST_RULE].mode = value->number;
    } else {
        return false;
    }
    return true;
}

/* What a rule does when it objects, by the mode, the level and its own line. */
static inline enum raceguard_mode settings_mode_in(const struct settings *current, enum rule rule)
{
    enum raceguard_mode master = current->raceguard_mode, mode = master;
    if (current->rules[rule].is_set)
        mode = current->rules[rule].mode;
    else if (rule >= rules_of_level(current->raceguard_level))
        mode = RACEGUARD_OFF;
    bool master_holds = master == RACEGUARD_AUDIT || master == RACEGUARD_OFF;
    if (master_holds && mode != RACEGUARD_OFF)
        return master;
    return mode;
}

/* The same for this process. */
enum raceguard_mode settings_mode_of(enum rule rule);

static inline bool rule_is_on(enum rule rule)
{
    return settings_mode_of(rule) != RACEGUARD_OFF;
}

static inline bool rule_refuses(enum rule rule)
{
    return settings_mode_of(rule) < RACEGUARD_AUDIT;
}

/* Whether a raceguard.link line matches both absolute names. */
bool settings_names_link(const char *link, const char *target);

/* Whether a raceguard.allow glob matches the path. */
bool settings_allows(const char *absolute_path);

/* Root, the effective uid and raceguard.trust, but never the caller of a set-id program. */
bool uid_is_trusted(uid_t uid);
