/* What the runs showed, for a person, as JSON or as SARIF. */
#pragma once

#include "hardshim/race/runner.h"

struct report {
    unsigned runs;
    struct run_result first_run;
    bool guard, dry_run, json, sarif, has_baseline;
};

/* Returns the exit status. */
int report_print(const struct report *report);
