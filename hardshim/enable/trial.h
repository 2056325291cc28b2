/* Making sure that the guards work before other programs depend on them. */
#pragma once

/* Dies unless each guard is out of other users' reach, readable by all of them, whole, on disk, and
 * mapped in a shell that forks and opens a file. A 32-bit copy is tried too. Returns their entries
 * for a preload list, separated by spaces. */
const char *try_guards(unsigned guards);
