/* The rule adopted-folder: a folder in a sticky shared one is used whoever made it. */
#pragma once

#include "hardshim/race/finding.h"

/* For a mkdir in a sticky shared folder. Returns its finding, or NULL if there is no doubt. */
struct finding *folders_note_mkdir(const struct file_call *call, const struct target *target);

/* For a change inside `folder`, which is the caller's and lies in a shared one. `create_finding` is
 * the finding about its mkdir, or NULL. */
void folders_note_use(const struct file_call *call, struct weakness folder,
                      struct finding *create_finding);
