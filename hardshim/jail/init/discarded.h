/* Telling the user of files that end with the jail. */
#pragma once

#include "hardshim/jail/init/channel.h"

/* Call once the command has ended. */
void report_discarded_files(const struct start *start);
