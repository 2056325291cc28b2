/* Judges how risky an exception is, by its names and by what is on this machine's disk. */
#pragma once

#include <stdint.h>

/* Each returns why the exception is not advised, or NULL. `owner` is the link's. */
const char *doubt_about_link(const char *link, const char *target, int64_t owner);
const char *doubt_about_path(const char *path);

/* A sentence on the target's owner and mode, for an exception that is advised. */
const char *describe_target(const char *target, int64_t owner);

/* The account's name, or its uid as text. */
const char *account_name(int64_t uid);
