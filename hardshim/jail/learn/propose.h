/* For --learn: turns the program's attempts into policy lines. The program chose every name, so
 * none can add a line, and what looks like a theft is commented out. */
#pragma once

#include "hardshim/jail/policy/policy.h"

#include <stdio.h>

void learn_print_policy(const struct policy *policy, FILE *out);
