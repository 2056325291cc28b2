/* The jail's standard input. */
#pragma once

/* Returns the descriptor that the jail is to get. Call it before any thread starts. */
int stdin_open(void);

/* Once the jail has ended: leaves our standard input just after what the jail has read. */
void stdin_finish(void);
