/* Which line of a script an interpreter is running. */
#pragma once

#include "common/sys/text.h"

/* If the calling thread runs a bash, Python or Perl script, adds "LANGUAGE:LINE:FILE" and returns
 * true. LANGUAGE is shell, python or perl, and FILE is as the interpreter knows it. In Python, the
 * place is the innermost one outside the standard library, if there is such a place.
 *
 * `in_temp_module` is always set: to whether Python's tempfile or Perl's File::Temp is the caller.
 */
bool script_place(struct text *out, bool *in_temp_module);
