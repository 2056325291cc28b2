/* The rule privileged-read: root reads a file that another account could swap for a link. */
#pragma once

#include "hardshim/race/finding.h"

void privileged_read_note(const struct file_call *call, struct weakness weakness);
