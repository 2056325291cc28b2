#include "hardshim/status/files.h"

#include "hardshim/util/cli.h"

#include <errno.h>
#include <glob.h>
#include <stdio.h>

char *read_text(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *text = NULL;
    size_t size = 0;
    if (getdelim(&text, &size, '\0', file) < 0 || ferror(file)) {
        free(text);
        text = ferror(file) ? NULL : allocated(calloc(1, 1));
    }
    int error = errno;
    fclose(file);
    errno = error;
    return text;
}

char **paths_matching(const char *pattern)
{
    glob_t found = {0};
    if (glob(pattern, 0, NULL, &found) == GLOB_NOSPACE)
        die("out of memory");
    char **paths = (char **)keep(calloc(found.gl_pathc + 1, sizeof *paths));
    for (size_t i = 0; i < found.gl_pathc; i++)
        paths[i] = format("%s", found.gl_pathv[i]);
    globfree(&found);
    return paths;
}
