/* What every form of the report says of a finding. */
#pragma once

#include "hardshim/race/finding.h"

enum rank { RANK_WRITTEN, RANK_EXPOSED, RANK_NOTE, RANKS };

enum rank describe_rank(const struct finding *finding);

/* The findings that are shown, gravest first. Start with NULL. */
const struct finding *describe_next(const struct finding *previous);

/* "written", "exposed" or "note". */
const char *describe_status(const struct finding *finding);

/* The last calls on the name, as in "stat (missing), open (O_WRONLY|O_CREAT)". */
const char *describe_calls(const struct finding *finding);
