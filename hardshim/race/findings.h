/* Judging the calls of the first run, and describing what is found. */
#pragma once

#include "hardshim/race/calls.h"
#include "hardshim/util/json.h"

#define NAMES_SHOWN 5
#define SARIF_FINGERPRINT "hardshim/v1"

/* The command line. The flags are ints because getopt_long sets them. */
extern struct race_options {
    char **command;
    const char *program; /* the command's file */
    const char *reset;
    unsigned timeout; /* in seconds, or 0 for none */
    unsigned max_runs;
    int prove, guard, dry_run, exposed_only, json, sarif, has_baseline;
} race;

enum rule {
    RULE_SHARED_WRITE,
    RULE_ADOPTED_FOLDER,
    RULE_SWAPPABLE_CHANGE,
    RULE_PRIVILEGED_READ,
    RULE_SHARED_READ,
    RULE_READABLE_DATA,
    RULE_PRIVATE_CHECK,
    RULE_ADOPTED_FILE,
    RULE_HARD_LINK, /* only a note */
    RULES
};

/* What a replay with a planted link showed. */
enum outcome {
    NO_REPLAY, /* a planted link could not prove it */
    LISTED,    /* a replay could test it, but none has */
    WRITTEN,
    READ,
    SAFE,
    NOT_REACHED,
    NOT_PLANTED,
    TIMED_OUT,
    OVER_LIMIT,
    OUTCOMES
};

/* What is wrong, or may be, with a call. Repeats of one piece of code are one finding. */
struct finding {
    enum rule rule;
    const struct file_call *call;
    struct weakness weakness;
    struct site site;
    const char *fingerprint; /* the same in every run */
    const struct name *names[NAMES_SHOWN];
    size_t repeats;

    /* One run cannot tell what a program does when its mkdir or exclusive create fails. Such a
     * call is undecided, and no finding, until a replay shows it. */
    bool is_certain;
    bool used_after_test, used_untested; /* its folder was used after, or without, an lstat */
    bool name_varies;                    /* it may be another in the next run */
    bool is_known;                       /* to the baseline */
    const struct finding *superseded_by; /* if that one is certain, this one is not reported */
    enum outcome outcome;
    const char *planted; /* the name in the replay, or NULL */
    struct finding *next;
};

/* source.c: from a call's stack to C source, by debug information. */

/* Finds the innermost frame outside libc that has a line. */
bool source_site(const struct file_call *call, struct site *site);

/* "function+0x1c(/path/to/object+0x11a9)" for each frame. */
json_t *source_frames(const struct file_call *call);

/* site.c: which line of which program made a call. */

/* The process must still be waiting. */
struct site site_of(const struct file_call *call);

/* LANGUAGE_C unless it is an interpreter, whose own call stack says nothing about its script. */
enum language language_of_program(const char *executable);

/* The text of the finding's line, without the spaces around it; or NULL. */
const char *source_line(const struct finding *finding);

/* Version 1 of the fingerprints blamed the interpreter's own C code for these; see baseline.c. */
static inline bool has_fingerprint_2(enum language language)
{
    return language >= LANGUAGE_RUBY;
}

/* describe.c: what every form of the report says. */

extern const struct rule_text {
    const char *id; /* it is in reports and baselines, so it never changes */
    const char *title;
    const char *harm;         /* follows who could do it, and precedes where */
    const char *const *fixes; /* by language, or NULL */
    const char *general_fix;  /* where there is none for the language */
} rule_texts[RULES];

/* "written", "exposed" or "note". */
const char *describe_status(const struct finding *finding);

/* The last calls on the name, as in "stat (missing), open (O_WRONLY|O_CREAT)". */
const char *describe_calls(const struct finding *finding);
const char *describe_threat(const struct finding *finding);
const char *describe_fix(const struct finding *finding);

/* finding.c: the list of findings, in the order of the run. */

extern struct finding *findings;

/* `call` comes from history_keep(), and its process must still be waiting. Returns a new finding,
 * or the earlier one that the call repeats. A candidate is one that a replay can test. */
struct finding *finding_add(enum rule rule, const struct file_call *call, struct weakness weakness,
                            bool is_certain);
struct finding *finding_add_candidate(enum rule rule, const struct file_call *call,
                                      struct weakness weakness, bool is_certain);

/* pattern_of() the name that the finding is about. */
const char *finding_pattern(const struct finding *finding, bool keeps_camel_case);

/* Whether the program tests the folder that it has made, so that it is safe if mkdir fails. */
bool finding_tests_its_folder(const struct finding *finding);
bool finding_is_superseded(const struct finding *finding);
bool finding_is_shown(const struct finding *finding);

enum rank { RANK_WRITTEN, RANK_EXPOSED, RANK_PRIVATE, RANK_NOTE };
enum rank finding_rank(const struct finding *finding);

/* The findings that are shown, by rank. Start with NULL. */
const struct finding *finding_next_shown(const struct finding *previous);

/* rules.c, which leaves adopted-folder to folders.c and readable-data to readable.c. */

/* For each call of the first run, while its process waits. */
enum answer rules_apply(struct file_call *call);

/* For a mkdir in a sticky shared folder. `adopts` says that the program would use what is there. */
void folders_note_mkdir(const struct file_call *call, bool adopts);

/* For a change inside `folder`, which is the caller's and lies in a shared one. */
void folders_note_use(const struct file_call *call, struct weakness folder);

/* For each open that only reads. */
void readable_note_read(const struct file_call *call);

/* For a new file. `own` is the file itself if it lies directly in a shared folder, and otherwise
 * the command's folder there. */
void readable_note_create(const struct file_call *call, struct weakness own);

/* Reports such a file if it holds private data by now. */
void readable_check(const struct new_file *file, bool is_left_behind);
void readable_check_leftovers(void);

/* baseline.c: findings that an earlier report of --json or --sarif had. */

void baseline_load(const char *path);
void baseline_apply(void);
