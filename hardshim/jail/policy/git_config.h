/* Reading git's config files. */
#pragma once

/* Calls `found` for each setting of the sections "core" and "extensions", and for each included
 * file with the key "path" and an absolute value. Includes are followed whatever their condition,
 * since a jailed program can change the branch. A file that cannot be read counts as empty. */
void git_config_scan(const char *file, void (*found)(const char *key, const char *value));
