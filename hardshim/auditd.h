/* Whether the kernel's loaded audit rules still see the calls that the race guard makes. */
#pragma once

/* NULL, or a warning with its remedy. */
const char *auditd_gap(void);
