#pragma once

/* Sets the library up, once. Every way to fork calls it, since another library's constructor may
 * run before ours. It keeps errno. */
void start_once(void);
