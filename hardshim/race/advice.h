/* What each rule means, and the safe idiom in each language. */
#pragma once

#include "hardshim/race/finding.h"

struct advice {
    const char *title;
    const char *harm;         /* follows who could do it, and precedes where */
    const char *const *fixes; /* by language, or NULL */
    const char *general_fix;  /* where there is none for the language */
};

extern const struct advice advice[RULES];

const char *advice_fix(const struct finding *finding);

/* One sentence: who could interfere, and how. */
const char *advice_threat(const struct finding *finding);
