/* The parts of 'enable'. Every check comes before the first change. */
#pragma once

#include "hardshim/host/libraries.h"
#include "hardshim/host/systemd/drop_in.h"

struct request {
    unsigned guards;
    const char *libraries; /* their entries for a preload list, separated by spaces */
    struct mode mode;
    bool standard; /* without this, what was hardened stays so */
};

#define RACE_GUARD (1U << LIBRARY_RACEGUARD)

/* units.c and system.c. The first returns false if a step is left to the administrator. */
bool enable_units(char *const *names, struct request request);
void enable_system(struct request request);

/* trial.c. Dies unless each guard is out of other users' reach, readable by all of them, whole, on
 * disk, and mapped in a shell that forks and opens a file. A 32-bit copy is tried too. Returns the
 * `libraries` of a request. */
const char *try_guards(unsigned guards);

/* confinement.c. Dies if the service's SystemCallFilter= would kill it for a call that `guards`
 * make in ordinary work. Warns if such a call would fail, or if logging an event would kill it. */
void check_system_calls(struct unit service, unsigned guards, bool with_openat2);
bool is_killed_for_openat2(struct unit service);

/* Warns if the service could not load the guards, or if they would work less well in it. */
void check_sandbox(struct unit service, unsigned guards);

/* overrides.c. The libraries that the service itself preloads, each followed by a space. */
const char *own_preload(struct unit service);

/* The paths of those `guards` that a value of LD_PRELOAD lacks, each after a space. */
const char *guards_missing_from(const char *preload, unsigned guards);

/* Warns of each line in the service's files that defeats our drop-in. */
void warn_of_overriding_lines(struct unit service, struct drop_in ours);

/* Warns of each line of the machine's config that makes the race guard do other than
 * was asked. Returns whether one changes the mode or level. */
bool warn_of_config(struct mode asked, bool for_system);
