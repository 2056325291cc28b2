/* The rule readable-data: every account can read private data in a shared folder. */
#pragma once

#include "hardshim/race/finding.h"

/* For each open that only reads. */
void readable_note_read(const struct file_call *call, const struct target *target);

/* For a new file. `own` is the file itself if it lies directly in a shared folder, and otherwise
 * the command's folder there. `create_finding` is the finding about making `own`, or NULL. */
void readable_note_create(const struct file_call *call, struct weakness own,
                          const struct finding *create_finding);

/* For each change. A removal, a rename or a chmod is the last chance to see the file as it was. */
void readable_note_change(const struct file_call *call);

/* Call when the first run has ended. */
void readable_check_leftovers(void);
