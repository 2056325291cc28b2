/* What each kind of finding means, and the safe idiom in each language. */
#pragma once

#include "hardshim/race/finding.h"

struct advice {
    const char *title;
    const char *harm; /* follows who could do it, and precedes where */
    const char *idioms[LANGUAGES];
};

extern const struct advice advice[KINDS];

/* One sentence: who could interfere, and how. */
const char *advice_threat(const struct finding *finding);
