/* Which line of which program made a call. */
#pragma once

#include "hardshim/race/call.h"

#include <jansson.h>

enum language {
    LANGUAGE_C,
    LANGUAGE_SHELL,
    LANGUAGE_PYTHON,
    LANGUAGE_PERL,
    LANGUAGE_RUBY,
    LANGUAGE_NODE,
    LANGUAGE_JAVA,
    LANGUAGE_OTHER,
    LANGUAGES
};

extern const char *const language_names[LANGUAGES];

struct site {
    enum language language;
    const char *file; /* relative if below the working directory; NULL if unknown */
    int line;         /* 0 if unknown */
    bool is_exact;    /* otherwise other calls, on unrelated names, may have the same site */
};

/* For USE_EXEC and USE_FORK: the programs that this process starts are blamed on its script's line.
 */
void site_note_launch(const struct file_call *call);

/* The process must still be waiting. */
struct site site_of(const struct file_call *call);

bool is_shell(const char *executable);

/* Whether its own call stack says nothing about the script that it runs. */
bool is_interpreter(const char *executable);

/* Version 1 of the fingerprints blamed the interpreter's own C code for these; see baseline.c. */
static inline bool has_fingerprint_2(enum language language)
{
    return language >= LANGUAGE_RUBY;
}

/* The site's line without the spaces around it, or NULL. The process of `call` named the file, so
 * if that has another uid, the file must be public. */
const char *site_text(const struct site *site, const struct file_call *call);

/* The call stack, as "function+0x1c(/path/to/object+0x11a9)" for each frame. */
json_t *site_frames(const struct file_call *call);
