/* The processes that a subcommand starts for the user. */
#pragma once

/* As env(1) has them. */
#define CANNOT_START 125
#define CANNOT_EXECUTE 126
#define NOT_FOUND 127

#define GRACE_MS 2000 /* for children that outlive the command */

/* A status from wait, as a shell reports it. */
int exit_status(int status);

/* For a child subreaper. */
void kill_descendants(void);
