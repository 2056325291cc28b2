#include "libmktemp-doctored/script/script.h"

#include <stdlib.h>
#include <string.h>

#include "common/sys/sys.h"

struct perl_scalar {
    void *body;
    uint32_t references, flags;
    const char *string;
};

WEAK int *PL_perlio_fd_refcnt; /* NULL before an interpreter is built, and after it is freed */
WEAK void *Perl_get_context(void);
WEAK struct perl_scalar *Perl_mess(const char *pattern, ...);
WEAK struct perl_scalar *Perl_mess_nocontext(const char *pattern, ...); /* only with threads */

/* What Perl adds to a warning: " at FILE line 7, <STDIN> line 2.\n". Perl frees it. */
static const char *perl_message(void)
{
    if (!Perl_mess || !Perl_get_context || !&PL_perlio_fd_refcnt || !PL_perlio_fd_refcnt)
        return "";
    if (Perl_mess_nocontext)
        return Perl_get_context() ? Perl_mess_nocontext("")->string : "";
    return SYS(gettid) == SYS(getpid) ? Perl_mess("")->string : "";
}

bool perl_line(struct script *script)
{
    const char *message = perl_message();
    if (strncmp(message, " at ", strlen(" at ")) != 0)
        return false;
    const char *file = message + strlen(" at ");
    for (const char *end = file; (end = strstr(end, " line ")); end++) {
        if (set_line(script, LANGUAGE_PERL, strtol(end + strlen(" line "), NULL, 10))) {
            text_add_bytes(script->file, file, end - file);
            script->in_temp_module = strstr(file, "/File/Temp.pm line ");
            return true;
        }
    }
    return false;
}
