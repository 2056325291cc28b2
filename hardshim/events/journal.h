/* Reads this machine's journal, and finds out what it cannot hold. */
#pragma once

#include "hardshim/events/summary.h"

void journal_read(struct summary *summary);
