/* What is wrong, or may be, with a call. Repeats of one piece of code are one finding. */
#pragma once

#include "hardshim/race/site.h"
#include "hardshim/race/target.h"

#define NAMES_SHOWN 5

/* It starts the fingerprints of the languages for which has_fingerprint_2() holds. */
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
    bool used_after_test, used_untested; /* its folder was used after, or without, an lstat */
    bool name_varies;                    /* it may be another in the next run */
    bool is_known;                       /* to the baseline */
    const struct finding *superseded_by; /* if that one is certain, this one is not reported */
    enum outcome outcome;
    const char *planted; /* the name in the replay, or NULL */
    struct finding *next;
};

extern struct finding *findings;

/* `call` comes from history_keep(), and its process must still be waiting. Returns a new finding,
 * or the earlier one that the call repeats. */
struct finding *finding_add(enum rule rule, const struct file_call *call, struct weakness weakness,
                            bool is_certain);

/* The same, for a finding that a replay can test. */
struct finding *finding_add_candidate(enum rule rule, const struct file_call *call,
                                      struct weakness weakness, bool is_certain);

/* The name that the finding is about, without what varies; see name.h. */
const char *finding_name_pattern(const struct finding *finding, bool keeps_camel_case);

/* Whether the program tests the folder that it has made, so that it is safe if mkdir fails. */
bool finding_tests_its_folder(const struct finding *finding);

bool finding_is_superseded(const struct finding *finding);
bool finding_is_shown(const struct finding *finding);
