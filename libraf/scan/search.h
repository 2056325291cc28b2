/* Finding the canary in much memory, as fast as that can be read. */
#pragma once

#include "libraf/span.h"

/* Visits each of these readable pages that may hold the canary in force and can be written. */
void search_pages(struct span pages, void (*visit)(struct span));
