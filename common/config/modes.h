/* What the settings come to. The guards and 'hardshim status' both work it out with this code, so
 * that status can compare what a process has with what the files would give it now.
 */
#pragma once

#include "common/config/keys.h"

#include <sys/types.h>

struct settings;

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

/* Fills in all but the mark. */
void modes_of_this_process(struct modes *modes);

/* Adds a line of the config files to a hash that starts at 0. It leaves out what 'enable' may
 * set in a file that only one service sees: the mode audit, the level and quiet. */
uint64_t config_hash_add(uint64_t hash, const struct config_value *value);

#define LIST_SIZE ((size_t)4 * CONFIG_SIZE_LIMIT)
#define MAX_UIDS 8192

/* The allow, link and trust lines. It starts as zeros, and untouched pages cost nothing. */
struct exemptions {
    size_t uid_count, globs_length, links_length;
    uid_t uids[MAX_UIDS];
    char globs[LIST_SIZE]; /* one after another, ended by an empty one */
    char links[LIST_SIZE]; /* the same, in pairs of link and target */
};

/* Takes a line of one of those three keys. Returns false if there is no room. */
bool exemptions_add(struct exemptions *list, const struct config_value *value);
