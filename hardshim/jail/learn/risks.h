/* Why a line that --learn proposes should not be taken on trust. */
#pragma once

#include <stdbool.h>

/* Each returns the reason, or NULL. */
const char *risk_of_sharing(const char *path, bool writable);
const char *risk_of_address(const char *address);

/* Whether this is where one tool keeps its own files in the caller's home, as ~/.cargo is. */
bool is_tool_directory(const char *path);

/* Whether the path's name is that of a well-known secret, or of something in one. */
bool is_known_secret(const char *path);
