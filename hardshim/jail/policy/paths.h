/* Lists of paths to hide or protect. A path is only as safe as the links that lead to it, so those
 * are listed too. No path here need exist. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct paths {
    char *names; /* an argz vector */
    size_t size;
};

/* The path after `previous`, or the first if that is NULL. Returns NULL after the last. */
const char *paths_next(const struct paths *list, const char *previous);

bool paths_have(const struct paths *list, const char *path);
void paths_add(struct paths *list, const char *path);

/* Adds the real path, and each name that it has through a link: an editor may put a file in the
 * place of that link. */
void paths_add_with_aliases(struct paths *list, const char *path);

/* Adds the real path, and each link on the way to it. */
void paths_add_with_links(struct paths *list, const char *path);
void paths_add_links_only(struct paths *list, const char *path);

/* Like realpath, but the end of the path need not exist. */
const char *resolve_path(const char *path);

/* Makes an empty file or directory, and its parents, as far as it can. Returns `path`. */
const char *create_path(const char *path, bool is_directory);
