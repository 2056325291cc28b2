/* What the runs showed, for a person or as JSON. */
#pragma once

#include "hardshim/race/names.h"
#include "hardshim/race/runner.h"

enum outcome { LISTED, WRITTEN, SAFE, NOT_REACHED, NOT_PLANTED, TIMED_OUT, OVER_LIMIT, OUTCOMES };

struct candidate {
    const struct name *name;
    const char *planted; /* the name in the candidate's own run, or NULL */
    enum outcome outcome;
};

struct report {
    struct candidate *candidates;
    size_t count;
    unsigned runs;
    struct ending first_run;
    bool guard, dry_run, json;
};

/* Returns the exit status. */
int report_print(const struct report *report);
