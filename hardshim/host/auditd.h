/* Whether the kernel's loaded audit rules still see the calls that the race guard makes. */
#pragma once

/* A warning with its remedy. NULL if there is no gap, or if auditctl cannot list the rules. */
const char *auditd_gap(void);
