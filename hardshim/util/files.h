/* Changing configuration files so that a reader, or a crash, sees the old text or the new.
 * In a dry run, nothing here writes. */
#pragma once

/* A new text is written under one fixed name, so that the next run clears up after a killed one. */
#define DRAFT_SUFFIX ".hardshim-new"

/* Dies unless we are root, then waits for any other 'enable' or 'disable' to end. */
void begin_changes(void);

/* NULL if there is no such file. Dies if it is unreadable, no text, or larger than 1 MiB. */
char *file_read(const char *path);

/* Keeps owner, mode and xattrs, and writes through a link. A new file gets mode 0644, and its
 * directory, if that is new too, 0755. */
void file_replace(const char *path, const char *text);

/* Also removes what an interrupted file_replace() left. The file need not exist. */
void file_remove(const char *path);
