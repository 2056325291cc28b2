/* hardshim scan walks directories, asks the race guard about each symlink, and reports those
 * through which root's write would be refused. */
#pragma once

#include "hardshim/host/tree.h"

#include <sys/types.h>

/* unfair.c. judge_start() reads the machine's exceptions. Whatever its mode, links are judged as
 * under `deny`. judge_link() calls add_link() for each refused link on the way through this one. */
void judge_start(void);
void judge_link(const struct tree_entry *entry);

/* report.c. The names are absolute. The target is NULL if its name is too long. */
void add_link(const char *link, const char *target, uid_t owner);

/* Puts the links of each group side by side, drops repeats, and returns how many are left. */
size_t sort_links(void);
void print_links_text(bool in_groups);
void print_links_json(bool is_complete);
void suggest_links(void);
