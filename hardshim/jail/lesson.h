/* For --learn: turns the prisoner's wishes into policy lines. The prisoner chose every name, so
 * none can add a line, and what looks like a theft is commented out. */
#pragma once

#include "hardshim/jail/policy.h"

#include <stdio.h>

void lesson_print(const struct policy *policy, FILE *out);
