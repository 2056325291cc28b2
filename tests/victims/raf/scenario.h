/* The parts that the scenario program combines. Each table ends with a NULL name. */
#pragma once

#include "victim.h"

/* Makes a child, and returns as fork does. */
extern const struct way {
    const char *name;
    pid_t (*make_child)(void);
} ways[];

/* Calls fork_now() from somewhere. */
extern const struct place {
    const char *name;
    void (*visit)(void);
} places[];

/* Prepares the process beforehand. */
extern const struct condition {
    const char *name;
    void (*impose)(void);
} conditions[];

void fork_now(void);

/* Ends a child with its verdict, and returns in the parent. */
void finish_child(void);
