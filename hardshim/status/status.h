/* hardshim status. main.c picks a subject, whose function adds its findings to one report. Each
 * file calls only the files that are listed above it. */
#pragma once

#include "common/config/settings.h"
#include "hardshim/host/config.h"
#include "hardshim/host/proc.h"
#include "hardshim/host/program.h"
#include "hardshim/host/system_mode.h"
#include "hardshim/host/systemd/systemctl.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/json.h"

/* report.c: the findings, as text or as JSON, and the result that follows from them. */

extern struct status_options {
    bool json, enforcing, all;
    unsigned required; /* the set of guards from --require */
} status_options;

/* The worst one decides the result, so a certain failure outweighs any doubt. */
enum severity { WARNING, UNKNOWN, FAILURE };

void report_begin(const char *kind, const char *subject);
/* A line of the text form, and a field of the JSON form, which takes over `value`. */
__attribute__((format(printf, 1, 2))) void report_line(const char *pattern, ...);
json_t *report_field(const char *key, json_t *value);
/* Returns false if the same was reported before; it is not repeated. */
__attribute__((format(printf, 2, 3))) bool report_finding(enum severity severity,
                                                          const char *pattern, ...);
/* `line` is 0 for the whole file. Without a `command`, it suggests an editor. */
void report_config_error(const char *path, unsigned line, const char *cause, const char *command);
/* Prints the report, and returns the exit status. */
int report_end(void);

/* loader.c: which guards the dynamic loader would give a program. Sets have a bit for each. */

/* The entries of /etc/ld.so.preload that name a guard, and then NULL. */
const char *const *preload_entries(void);
/* The file that such an entry, or a DT_NEEDED name, stands for if `program` can load it. */
const char *loader_find(const struct program *program, const char *name);
/* The file from which `program` would load a guard, or NULL. */
const char *loaded_guard_path(const struct program *program, enum library guard);
unsigned guards_loaded_by(const struct program *program);
/* This command, which stands for any ordinary program; and the guards that it gets. */
const struct program *ordinary_program(void);
unsigned guards_system_wide(void);
bool uses_system_loader(const struct program *program);
/* Such as "raf,raceguard". */
const char *guard_names(unsigned guards);
/* Such as "lacks raf", or NULL if `present` will do. With nothing `wanted`, any one guard does. */
const char *missing_guards(unsigned wanted, unsigned present);

/* settings.c: what the config comes to for one program, and which lines weaken a guard. */

/* A name that no administrator has in mind. A glob that matches it matches just about anything. */
#define ANY_NAME "qzjxkvwq"
#define ANY_PROGRAM "/usr/bin/" ANY_NAME

struct program_settings {
    const struct setting *all;
    const char *program;                   /* a path with no link in it */
    const struct setting *last[KEY_COUNT]; /* the line that decides each key, or NULL */
    struct modes modes;
};

/* `drop_in` is what a unit's variables override. */
struct program_settings settings_for(const struct setting *all, const char *program,
                                     struct mode drop_in);
/* Why a guard does not act, or NULL. Unless `enforcing`, only a guard that is off counts. */
const char *weakness_of(enum library guard, const struct modes *modes, bool enforcing);
/* Reports the lines that give a guard such a weakness. */
void judge_modes(const struct program_settings *settings, enum library guard);
/* Reports the race guard's exceptions that are dropped for want of room, and if `enforcing` those
 * that are so wide that they turn a rule off. Returns whether they all fit. */
bool judge_exceptions(const struct program_settings *settings, bool enforcing);
/* Does both for a set of guards, by this machine's config. Returns the program's modes. */
struct modes judge_settings(const char *program, struct mode drop_in, unsigned guards);
/* The same for the programs of every section. Without `guards`, it only looks for want of room. */
void judge_sections(const struct setting *all, unsigned guards);
/* Whether a guard is in the set, and is not left out by --require. */
bool is_judged(enum library guard, unsigned guards);
/* The command that makes a unit, or "--system", enforce with the guards and level that it has. */
const char *enforce_command(const char *target, unsigned guards, bool hardened);
/* Such as "auto" for libraf, or "deny" and "standard" for the race guard; NULL if not known. */
const char *mode_name(enum library guard, const struct modes *modes);
const char *level_name(const struct modes *modes);
/* The JSON object for one guard of a program or process. */
json_t *guard_as_json(enum library guard, const char *state, const char *path,
                      const struct modes *modes);

/* inspect.c: what can be seen of running processes. */

struct process {
    pid_t pid;
    pid_t thread; /* one that lives: the first may have ended before the others */
    struct proc_stat stat;
    const char *executable;
    const char *label; /* such as "process 12 (nginx)" */

    int maps_error;
    unsigned guards, stale; /* the set that is mapped, and those of it whose file is gone */
    const char *paths[GUARD_COUNT];
    struct modes modes[GUARD_COUNT];

    bool borrows_memory; /* its parent's, as after vfork; then no canary is read */
    int canary_error;
    uint64_t canary;     /* for comparing; it must never be shown */
    pid_t canary_group;  /* the first of the processes that share it, or 0 */
    pid_t canary_sharer; /* another of them */
};

struct processes {
    struct process *items;
    size_t count;
};

/* Leaves out this command, and what runs no program: kernel threads, zombies and what has ended. */
struct processes processes_inspect(struct pids pids, bool with_canaries);
/* For a process with a guard: "/proc/PID/root" if it does not share our config files, as in a
 * container; otherwise "". */
const char *process_config_root(const struct process *process);
/* Returns false if the process's executable cannot be read. */
bool process_read_program(const struct process *process, struct program *program);

/* judge.c: whether running processes have the guards and settings that they should have. */

/* From best to worst. */
enum state { STATE_GUARDED, STATE_NEEDS_RESTART, STATE_UNGUARDED, STATE_UNREADABLE, STATE_COUNT };

/* `unit` is NULL for processes that are not one service's. Returns the worst of their states. */
enum state judge_processes(const struct unit *unit, struct processes processes);
/* Reports what is wrong with the settings that a unit's next process would get. */
void judge_unit_settings(const char *unit);

/* processes.c, program_file.c, config.c, all.c and machine.c: the subjects. */

void status_of_process(const char *digits);
void status_of_unit(struct unit unit);
/* Those in the unit's control group, and in the groups below it. */
struct pids unit_pids(struct unit unit);

void status_of_program(const char *path);

void status_of_config_file(const char *path);
/* The part of the machine's report that is about its config files. */
void status_of_installed_config(bool has_guards);

/* The part that --all adds. Returns how many services and set-id programs have a guard. */
size_t status_of_all(void);

void status_of_machine(void);
