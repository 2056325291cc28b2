/* For --learn: notes what the prisoner asks for in vain. It decides nothing, so a prisoner that
 * swaps an argument behind its back gains nothing. Any thread may call these. */
#pragma once

#include "hardshim/jail/call.h"

struct wish {
    enum wish_kind {
        WISH_TO_SEE,   /* a path is missing, or is a directory that was listed */
        WISH_TO_WRITE, /* it, or its directory, is missing or read-only */
        WISH_GRANTED,  /* a write that the jail did not stop, perhaps in its scratch space */
        WISH_FOR_SOCKET,
        WISH_FOR_ADDRESS,
    } kind;
    struct wish *next;
    char name[]; /* an absolute path in the jail, or the value of a `connect` line */
};

void learn_note(enum wish_kind kind, const char *name);

/* Looks at a call that names a file. Returns false if it is of another kind. */
bool learn_from_path(const struct call *call);

void learn_from_connect(const struct call *call);

/* The distinct wishes so far. `*is_whole` is false if there were too many to keep. */
const struct wish *learn_wishes(bool *is_whole);
