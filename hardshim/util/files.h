/* Reading and replacing the files that enable, disable, wrap and unwrap change. A reader, or a
 * crash, sees the old contents or the new. Errors are fatal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

struct bytes {
    char *data; /* followed by a NUL, which `size` does not count */
    size_t size;
};

/* The whole of an open file. `path` is for messages. */
struct bytes read_all(int fd, const char *path);

/* Returns false, with errno, if it cannot. */
bool write_all(int fd, struct bytes contents);

/* The paths that match a glob, which may have braces, and then NULL. */
char **files_matching(const char *pattern);

/* Adds a copy of `name` to a list that ends with NULL, unless it is there, and returns the list's
 * new address. A list starts as `no_names`. */
char **names_add(char **list, const char *name);
extern char *no_names[1];

char *directory_of(const char *path);
void flush_to_disk(const char *path);

/* Gives a file or directory exactly this mode, and no ACL. */
void reset_permissions(const char *path, mode_t mode);

/* The directory may exist already, and is then left as it is. Its parent must exist. */
void make_directory(const char *path, mode_t mode);

/* Dies, naming the component, if a user other than root could write the file or replace anything
 * on the way to it, links included. Root's entry in root's sticky directory is safe. The file
 * itself may also belong to `owner`. */
void require_safe_path(const char *path, uid_t owner);

/* A staging directory has this name and six random characters. It lies beside the file that is
 * being replaced, and holds the draft of the new file. */
#define STAGE ".hardshim-stage-"

/* Writes the file that is to replace `path`, and returns its name for draft_commit(). It gets the
 * owner, mode and times in `status`, and the extended attributes of the open file `old`. If `old`
 * is -1, it gets only the mode. */
const char *draft_write(const char *path, struct bytes contents, int old,
                        const struct stat *status);

/* Renames the draft over `path`. */
void draft_commit(const char *draft, const char *path);

/* Removes what an interrupted command left in a directory. */
void drafts_remove(const char *directory);

/* The rest is for configuration files. In a dry run, it writes nothing. */

/* Dies unless we are root, then waits for any other 'enable' or 'disable' to end. */
void begin_changes(void);

/* NULL if there is no such file. Dies if it holds a NUL byte or is larger than 1 MiB. */
char *file_read(const char *path);

/* Keeps the file's attributes, and writes through a link. A new file gets mode 0644, and its
 * directory, if that is new too, 0755. */
void file_replace(const char *path, const char *text);

/* The same, unless the file has that text already. Returns whether the text differed. */
bool file_update(const char *path, const char *text);

/* The file need not exist. */
void file_remove(const char *path);

/* Who wrote a file that is meant to be wholly ours. Nobody else's text is ever lost. */
enum origin { ABSENT, OURS, EDITED, OTHER_FORMAT, FOREIGN };

/* Our files hold `mark` and then their format, from 1 to `newest`. `expected` is what we would
 * write for the settings in `text`, which is NULL for no file. */
enum origin own_file_origin(const char *text, const char *mark, long newest, const char *expected);

/* Dies unless the file may be replaced. */
void own_file_require(const char *path, enum origin origin);

/* Removes the file, or renames it to NAME.saved if it was edited, and removes its directory if that
 * is left empty. Returns false, and says why, if the file is left alone. */
bool own_file_remove(const char *path, enum origin origin);
