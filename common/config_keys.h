/* The settings' names and their valid values. Nothing here has state or logs. */
#pragma once

#include "common/config_reader.h"

#include <stdint.h>

enum config_key {
    KEY_LOG,
    KEY_BACKTRACE,
    KEY_SCAN,
    KEY_MODE,
    KEY_STRICT,
    KEY_ALLOW,
    KEY_TRUST,
    KEY_COUNT
};

struct config_value {
    enum config_key key;
    uint32_t number; /* a word's place in its enum, or a uid */
    const char *text;
};

/* The environment variable for a key, or NULL. */
const char *config_variable(enum config_key key);

/* Returns NULL, or what is wrong with `text`. */
const char *config_parse_value(enum config_key key, const char *text, struct config_value *value);

/* config_read() for hardshim.conf: an unknown key, a bad value or a section that is no path comes
 * back as a bad line or section. A pair also fills `value`. */
bool config_read_setting(struct config_reader *reader, struct config_line *line,
                         struct config_value *value);
