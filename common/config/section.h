/* Whether a section of hardshim.conf is about the running program. */
#pragma once

enum section_match {
    SECTION_OTHER,
    SECTION_OURS,
    SECTION_UNSAFE,  /* it matches, by a path that someone untrusted could have arranged */
    SECTION_UNKNOWN, /* /proc cannot tell which program this is */
};

/* `program` is an absolute path with no link in it, "" for none, or NULL for this process. */
enum section_match config_match_section(const char *name, const char *program);
