/* What is wrong, or may be, with a call. Repeats of one piece of code are one finding. */
#pragma once

#include "hardshim/race/place.h"
#include "hardshim/race/site.h"

#define NAMES_SHOWN 5

enum kind {
    KIND_SHARED_WRITE,
    KIND_ADOPTED_FOLDER,
    KIND_SWAPPABLE_CHANGE,
    KIND_PRIVILEGED_READ,
    KIND_SHARED_READ,
    KIND_READABLE_DATA,
    KIND_PRIVATE_CHECK,
    KINDS
};

/* They are in reports and baselines, so they never change. */
extern const char *const kind_ids[KINDS];

/* Of a replay. */
enum outcome {
    NO_REPLAY, /* no decoy could prove it */
    LISTED,
    WRITTEN,
    SAFE,
    NOT_REACHED,
    NOT_PLANTED,
    TIMED_OUT,
    OVER_LIMIT,
    OUTCOMES
};

struct finding {
    enum kind kind;
    const struct call *call;
    struct weakness weakness;
    struct site site;
    const char *fingerprint; /* the same in every run */
    const char *names[NAMES_SHOWN];
    size_t repeats;

    /* One run cannot tell what a program does when its mkdir or exclusive create fails. Such a
     * finding is a suspicion until a replay shows it. */
    bool is_certain;
    bool is_known;                    /* to the baseline */
    const struct finding *covered_by; /* it is left out if that one is certain */
    enum outcome outcome;
    const char *planted; /* the name in the replay, or NULL */
    struct finding *next;
};

extern struct finding *findings;

/* `call` is a kept one, whose process is still waiting. Returns the finding that it now belongs to.
 */
struct finding *finding_add(enum kind kind, const struct call *call, struct weakness weakness,
                            bool is_certain);

bool finding_is_covered(const struct finding *finding);
bool finding_is_shown(const struct finding *finding);
