/* The event for a setting that is ignored. */
#pragma once

#include "common/config/file.h"

void log_bad_setting(const struct config_error *error);
