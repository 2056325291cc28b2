/* Reading unit files and environment files as systemd does. */
#pragma once

/* `value` may be changed, and lasts. */
typedef void setting_visitor(void *context, const char *path, const char *key, char *value);

/* Visits each KEY=VALUE line of a file that lies in `section`, or with NULL in any or none. */
void settings_in(const char *path, const char *section, setting_visitor *visit, void *context);

/* The next word of a value, unquoted in place; or NULL. */
const char *next_word(char **rest);
