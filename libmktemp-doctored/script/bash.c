#include "libmktemp-doctored/script/script.h"

WEAK int executing_line_number(void);
WEAK char *get_name_for_error(void);

bool bash_line(struct text *out)
{
    if (!executing_line_number || !get_name_for_error)
        return false;
    if (!add_line(out, "shell", executing_line_number()))
        return false;
    text_add(out, get_name_for_error());
    return true;
}
