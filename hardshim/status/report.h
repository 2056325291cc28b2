/* The findings, as text or as JSON, and the verdict that follows from them. */
#pragma once

#include "hardshim/util/cli.h"
#include "hardshim/util/json.h"

/* A certain failure outweighs any doubt. */
enum verdict { VERDICT_PASS, VERDICT_UNKNOWN, VERDICT_FAIL };

struct report {
    bool as_json, enforcing, all;
    unsigned required; /* a set of guards; if it is empty, any one will do */
    enum verdict verdict;
    json_t *root, *problems;
};

/* Comes before all that follow. */
void report_subject(struct report *report, const char *kind, const char *name);

/* A line of the text form, and a field of the JSON form. The report takes over `value`. */
void report_line(const struct report *report, const char *line);
json_t *report_field(struct report *report, const char *key, json_t *value);

/* Something to know that changes no verdict. */
void report_warning(struct report *report, const char *message);

void report_problem(struct report *report, enum verdict verdict, const char *message);

/* What the set `guards` lacks, such as "lacks raf", or NULL if it is enough. */
const char *report_shortfall(const struct report *report, unsigned guards);

/* Prints what remains, and returns the exit status. */
int report_finish(struct report *report);

/* Such as "raf,raceguard"; "none" for the empty set. */
const char *guard_names(unsigned guards);
