/* Code that has canaries shows it by its symbols, since the canary is a global variable. */
#include "common/sys/symbol.h"
#include "libraf/arch/arch.h"

/* The loader defines the variable without using it. A program may have a copy of it. */
bool object_checks_canaries(const struct link_map *object)
{
    struct symbols symbols;
    return symbols_of(object, &symbols) &&
           (symbol_is_imported(&symbols, "__stack_chk_guard") ||
            (!object->l_prev && symbol_find(&symbols, "__stack_chk_guard")));
}
