/* Asks an interpreter which line of which script the calling thread is running.
 *
 * The interpreters' symbols are weak references, so they are NULL in every other program. Perl,
 * Node and Java allocate to answer, so this is only for `hardshim race`, never for a guard.
 */
#pragma once

#include "common/sys/text.h"

#define WEAK extern __attribute__((weak, visibility("default")))

/* Each adds "LANGUAGE:LINE:FILE" and returns true if its interpreter has such a line. It is the
 * innermost one outside the language's standard library, where that can be told.
 *
 * `in_temp_module` is set if the caller is the standard module that makes temporary files.
 */
bool bash_line(struct text *out);
bool perl_line(struct text *out, bool *in_temp_module);
bool python_line(struct text *out, bool *in_temp_module);
bool ruby_line(struct text *out, bool *in_temp_module);
bool node_line(struct text *out);
bool java_line(struct text *out, bool *in_temp_module);

/* Adds "LANGUAGE:LINE:". Returns false, and adds nothing, if `line` is no line number. */
static inline bool add_line(struct text *out, const char *language, long line)
{
    if (line <= 0)
        return false;
    text_add(out, language);
    text_add(out, ":");
    text_add_number(out, line, 10);
    text_add(out, ":");
    return true;
}
