/* How this process was started. */
#pragma once

#include <stdbool.h>

/* Whether what the process inherited may have been chosen by a less trusted one (AT_SECURE). That
 * holds for every set-id process, and also after an AppArmor or SELinux transition. */
bool process_distrusts_environment(void);

/* Whether it gained privilege over its caller: it is setuid, setgid or has file capabilities. */
bool process_is_set_id(void);

/* For the constructor: copies the answers to where they cannot be changed. */
void process_start(void);
