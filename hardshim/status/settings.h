/* What the settings come to for one program, and which of them keep a guard from acting. */
#pragma once

#include "common/config/settings.h"
#include "hardshim/host/libraries.h"
#include "hardshim/host/mode.h"
#include "hardshim/status/config.h"

/* A name that no administrator has in mind. A glob that matches it matches just about anything. */
#define ANY_NAME "qzjxkvwq"
#define ANY_PROGRAM "/usr/bin/" ANY_NAME

struct program_settings {
    const struct setting *all;
    const char *program;
    const struct setting *last[KEY_COUNT]; /* the line that decides each key, or NULL */
    struct modes modes;
};

/* `program` is a path with no link in it. `drop_in` is what a unit's variables override. */
struct program_settings settings_for(const struct setting *all, const char *program,
                                     struct mode drop_in);

/* Why a guard does not act, such as "only audits"; or NULL. Unless `enforcing`, only a guard that
 * is off counts. */
const char *weakness_of(enum library guard, const struct modes *modes, bool enforcing);

/* Reports the lines that give a guard such a weakness. */
void judge_modes(struct report *report, const struct program_settings *settings,
                 enum library guard);

/* Reports the race guard's exceptions that are dropped for want of room, and under --enforcing
 * those that are so wide that they turn a rule off. Returns whether they all fit. */
bool judge_exceptions(struct report *report, const struct program_settings *settings);

/* Both, for a set of guards. */
void judge_settings(struct report *report, const struct program_settings *settings,
                    unsigned guards);

/* The same for the programs of every section. Without `guards`, it only looks for want of room. */
void judge_sections(struct report *report, const struct setting *all, unsigned guards);

/* The command that makes a unit, or "--system", enforce with the guards and level that it has. */
const char *enforce_command(const char *target, unsigned guards, bool hardened);

/* Such as "auto" for libraf, or "deny" and "standard" for the race guard; NULL if not known. */
const char *mode_name(enum library guard, const struct modes *modes);
const char *level_name(const struct modes *modes);

/* Adds `mode`, and for the race guard `level`, to a guard's JSON object. */
void describe_modes(json_t *object, enum library guard, const struct modes *modes);
