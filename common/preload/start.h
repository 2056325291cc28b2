/* What every library does when it is loaded. */
#pragma once

/* For the constructor. It keeps errno. Nothing SEALED can be written afterwards. */
void library_start(void);
