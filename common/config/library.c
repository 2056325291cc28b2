#include "common/config/library.h"

#include "common/sys/loader.h"
#include "common/sys/sys.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    char file[24], guard[16];
} libraries[LIBRARY_COUNT] = {
    [LIBRARY_RAF] = {"libraf.so", "raf"},
    [LIBRARY_RACEGUARD] = {"libraceguard-lite.so", "raceguard"},
    [LIBRARY_DOCTORED] = {"libmktemp-doctored.so", "mktemp-doctored"},
};

const char *library_guard_name(void)
{
    return libraries[this_library].guard;
}

static bool path_names(const char *path, size_t length, enum library library)
{
    const char *file = libraries[library].file;
    size_t file_length = strlen(file);
    if (length < file_length)
        return false;
    const char *base = path + length - file_length;
    return memcmp(base, file, file_length) == 0 && (base == path || base[-1] == '/');
}

/* The loader takes LD_PRELOAD out of a set-id program's environment, so a root child of that
 * program inherits the caller's other variables but fails this test. */
bool library_obeys_environment(void)
{
    const char *list = process_distrusts_environment() ? NULL : getenv("LD_PRELOAD");
    while (list && *list) {
        size_t length = strcspn(list, " :");
        if (path_names(list, length, this_library))
            return true;
        list += length + (list[length] != '\0');
    }
    return false;
}

bool library_is_first(void)
{
    for (const struct link_map *object = objects_if_mapped(); object; object = object->l_next)
        for (enum library library = 0; library < LIBRARY_COUNT; library++)
            if (path_names(object->l_name, strlen(object->l_name), library))
                return library == this_library;
    return true;
}
