/* Making sure that the jail runs the program that the caller's shell would. */
#pragma once

#include "hardshim/jail/policy/policy.h"

#define JAIL_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* The path that a policy's sections are matched against. */
const char *command_locate(const char *command);

/* Shares a command that is given by its path, and sets PATH. Returns what else must be shared for
 * the right program to start, with NULL after the last. */
const char *const *command_prepare(struct policy *policy, char **command);

/* The virtualenv or prefix that a program belongs to, or else the program. */
const char *command_prefix(const char *program);
