/* Prints the exceptions that a summary calls for. */
#pragma once

#include "hardshim/events/summary.h"

void advice_print(const struct summary *summary);
