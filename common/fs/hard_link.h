#pragma once

#include "common/fs/walk.h"

/* Whether the file that a walk has pinned has no name but this one. */
bool has_no_other_link(const struct walk *walk);
