/* What is wrong, or may be, with a call. Repeats of one piece of code are one finding. */
#pragma once

#include "hardshim/race/site.h"
#include "hardshim/race/target.h"

#define NAMES_SHOWN 5

/* It starts the fingerprints of the languages for which has_own_identity() holds. */
#define FINGERPRINT_2 "2|"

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

/* They are in reports and baselines, so they never change. */
extern const char *const rule_ids[RULES];

/* Of a replay. */
enum outcome {
    NO_REPLAY, /* no decoy could prove it */
    LISTED,
    WRITTEN,
    READ,
    SAFE,
    NOT_REACHED,
    NOT_PLANTED,
    TIMED_OUT,
    OVER_LIMIT,
    OUTCOMES
};

struct finding {
    enum rule rule;
    const struct file_call *call;
    struct weakness weakness;
    struct site site;
    const char *fingerprint; /* the same in every run */
    const char *names[NAMES_SHOWN];
    size_t repeats;

    /* One run cannot tell what a program does when its mkdir or exclusive create fails. Such a
     * call is undecided, and no finding, until a replay shows it. */
    bool is_certain;
    bool used_after_test, used_untested; /* its folder; see history_has_lstat() */
    bool name_varies;                    /* it may be another in the next run */
    bool is_known;                       /* to the baseline */
    const struct finding *covered_by;    /* it is left out if that one is certain */
    enum outcome outcome;
    const char *planted; /* the name in the replay, or NULL */
    struct finding *next;
};

extern struct finding *findings;

/* `call` is a kept one, whose process is still waiting. Returns the finding that it now belongs to.
 */
struct finding *finding_add(enum rule rule, const struct file_call *call, struct weakness weakness,
                            bool is_certain);

/* The same, and a replay can test it. */
struct finding *finding_add_candidate(enum rule rule, const struct file_call *call,
                                      struct weakness weakness, bool is_certain);

/* The name that the finding is about, without what varies. */
const char *finding_name_pattern(const struct finding *finding, bool is_fine);

/* Whether the program tests the folder that it has made, so that it is safe if mkdir fails. */
bool finding_tests_its_folder(const struct finding *finding);

bool finding_is_covered(const struct finding *finding);
bool finding_is_shown(const struct finding *finding);
