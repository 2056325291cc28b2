/* Settings, copied once at load, because programs overwrite their environment and chroot. They are
 * read-only from then on. Every default is zero.
 */
#pragma once

#include "common/config/config.h"
#include "common/fs/fs.h"

#define LIST_SIZE ((size_t)4 * CONFIG_SIZE_LIMIT)
#define MAX_UIDS 8192

/* The allow, link and trust lines. It starts as zeros, and untouched pages cost nothing. */
struct exemptions {
    size_t uid_count, globs_length, links_length;
    uid_t uids[MAX_UIDS];
    char globs[LIST_SIZE]; /* one after another, ended by an empty one */
    char links[LIST_SIZE]; /* the same, in pairs of link and target */
};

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

/* Hands over each thing that was wrong with the files or the environment, if this library is the
 * one to speak of it. */
void settings_each_error(void (*visit)(const struct config_error *error));

/* What a rule does when it objects, by the mode, the level and its own line. */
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

/* The rest is shared with 'hardshim status', which compares what a process has with what the files
 * would give it now. */

#define MODES_MARK "hardshim:modes:2"

/* Each library keeps one in its read-only pages, where status finds it by its mark. The layout is
 * the same on every processor. A new version, the mark's last character, may only append. */
struct modes {
    char mark[sizeof MODES_MARK - 1];
    uint8_t is_known;
    uint8_t raf_scan;       /* an enum raf_scan, in libraf's copy */
    uint8_t raceguard_mode; /* this and the rest in libraceguard-lite's */
    uint8_t raceguard_level;
    uint8_t has_lax_rule; /* some rule of the level refuses nothing */
    /* Version 1 ends here. */
    uint8_t exemptions_lost;
    uint64_t config_hash;
};

/* Fills in version 1's fields. The mode is "audit" if no rule refuses, and "off" if none is on. */
void modes_from(const struct settings *settings, struct modes *modes);

/* Adds a line of the config files to a hash that starts at 0. It leaves out what 'enable' may
 * set in a file that only one service sees: the mode audit, the level and quiet. */
uint64_t config_hash_add(uint64_t hash, const struct config_value *value);

/* Returns false for a key that is no mode, level, rule or choice of system calls. */
bool settings_apply_mode(struct settings *draft, const struct config_value *value);

/* Takes an allow, link or trust line. Returns false if there is no room. */
bool exemptions_add(struct exemptions *list, const struct config_value *value);
