/* Asks an interpreter which line of which script the calling thread is running.
 *
 * The interpreters' symbols are weak references, so they are NULL in every other program. Perl,
 * Node and Java allocate to answer, so this is only for `hardshim race`, never for a guard.
 */
#pragma once

#include "common/preload/message.h"
#include "common/sys/text.h"

#define WEAK extern __attribute__((weak, visibility("default")))

struct script {
    struct text *file;
    enum language language;
    int line;
    bool in_temp_module; /* the caller is the standard module that makes temporary files */
};

/* Each fills in `script` and returns true if its interpreter has such a line. It is the innermost
 * one outside the language's standard library, where that can be told. */
bool bash_line(struct script *script);
bool perl_line(struct script *script);
bool python_line(struct script *script);
bool ruby_line(struct script *script);
bool node_line(struct script *script);
bool java_line(struct script *script);

/* Returns false, and sets nothing, if `line` is no line number. */
static inline bool set_line(struct script *script, enum language language, long line)
{
    if (line <= 0)
        return false;
    script->language = language;
    script->line = (int)line;
    return true;
}
