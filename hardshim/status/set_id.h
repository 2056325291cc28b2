/* Finding the files that gain privileges when they are executed. */
#pragma once

#include "hardshim/status/report.h"

/* Those on local file systems that are set-id or have capabilities, sorted, and then NULL. */
const char **find_set_id_files(struct report *report);
