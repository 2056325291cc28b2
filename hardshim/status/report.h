/* The findings, as text or as JSON, and the verdict that follows from them. */
#pragma once

#include "hardshim/util/cli.h"
#include "hardshim/util/json.h"

/* A certain failure outweighs any doubt. */
enum verdict { VERDICT_PASS, VERDICT_UNKNOWN, VERDICT_FAIL };

struct report {
    bool as_json, enforcing, all;
    unsigned required; /* the set of guards from --require */
    enum verdict verdict;
    bool nothing_is_guarded;
    json_t *root;
    json_t *lines; /* of the text form, which is printed last so that totals can come first */
    json_t *said;  /* the set of problems and warnings so far */
};

/* Comes before all that follow. */
void report_subject(struct report *report, const char *kind, const char *name);

/* A line of the text form, and a field of the JSON form. The report takes over `value`. */
void report_line(const struct report *report, const char *line);
json_t *report_field(struct report *report, const char *key, json_t *value);

/* A warning changes no verdict. Neither kind of message is repeated. */
void report_warning(struct report *report, const char *message);
void report_problem(struct report *report, enum verdict verdict, const char *message);

/* Those of the set `guards` that are to be judged: all, unless --require names some. */
unsigned report_guards_to_judge(const struct report *report, unsigned guards);

/* Prints the report, and returns the exit status. */
int report_finish(struct report *report);

/* Such as "raf,raceguard"; "none" for the empty set. */
const char *guard_names(unsigned guards);

/* Such as "lacks raf", or NULL if `present` will do. With nothing `wanted`, any one guard does. */
const char *missing_guards(unsigned wanted, unsigned present);
