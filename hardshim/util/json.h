/* JSON output, through Jansson. */
#pragma once

#include <jansson.h>

/* A JSON string for any bytes; null for NULL. Bytes that are not UTF-8 are written as \xHH. */
json_t *json_text(const char *text);

/* Prints the value to stdout and releases it. */
void json_print(json_t *value);
