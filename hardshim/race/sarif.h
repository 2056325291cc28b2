/* The report as SARIF 2.1.0. */
#pragma once

#include <stdbool.h>

#define SARIF_FINGERPRINT "hardshim/v1"

/* `incomplete` is why the test is, or NULL. */
void sarif_print(bool has_baseline, const char *incomplete);
