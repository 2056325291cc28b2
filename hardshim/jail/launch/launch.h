/* Starting bubblewrap with jail-init in it, and staying in touch until it ends. */
#pragma once

#include "hardshim/jail/launch/kernel.h"

/* Returns the descriptor on which the program's system calls arrive. Dies if the jail fails. */
int launch_jail(const struct policy *policy, struct enforcement enforcement, char **command);

/* Passes signals on until every process in the jail has ended. Returns the command's status. */
int launch_wait(const struct policy *policy);
