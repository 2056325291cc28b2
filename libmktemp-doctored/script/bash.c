#include "libmktemp-doctored/script/script.h"

WEAK int executing_line_number(void);
WEAK char *get_name_for_error(void);

bool bash_line(struct script *script)
{
    if (!executing_line_number || !get_name_for_error ||
        !set_line(script, LANGUAGE_SHELL, executing_line_number()))
        return false;
    text_add(script->file, get_name_for_error());
    return true;
}
