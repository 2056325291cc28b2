/* Asking whether to commit, where the command cannot have supplied the answer. */
#pragma once

#include <stdbool.h>

/* Call before the command starts. */
void answer_prepare(void);

/* Call once it is gone. `was_read` says whether it has read from standard input. */
bool user_agrees(bool was_read);
