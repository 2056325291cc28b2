#include "hardshim/race/source.h"

#include "hardshim/race/table.h"
#include "hardshim/util/cli.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <string.h>
#include <unistd.h>

/* libdw asks the servers in DEBUGINFOD_URLS for what it lacks. Commands that we run keep theirs. */
static int find_local_debug_file(Dwfl_Module *module, void **data, const char *name,
                                 Dwarf_Addr base, const char *path, const char *link, GElf_Word crc,
                                 char **found)
{
    char **environment = environ, *empty[] = {NULL};
    environ = empty;
    int fd = dwfl_standard_find_debuginfo(module, data, name, base, path, link, crc, found);
    environ = environment;
    return fd;
}

/* NULL if the file cannot be read. */
static Dwfl_Module *module_of(const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_local_debug_file};
    static struct table sessions, modules;
    if (!table_get(&sessions, path)) {
        Dwfl *session = allocated(dwfl_begin(&callbacks));
        table_set(&sessions, path, session);
        table_set(&modules, path, dwfl_report_elf(session, path, path, -1, 0, true));
        dwfl_report_end(session, NULL, NULL);
    }
    return table_get(&modules, path);
}

/* dwfl_module_addrdie needs .debug_aranges, which clang does not write. */
static Dwarf_Die *unit_at(Dwfl_Module *module, Dwarf_Addr address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = NULL;
    while ((unit = dwfl_module_nextcu(module, unit, bias)))
        if (dwarf_haspc(unit, address - *bias) > 0)
            break;
    return unit;
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &number);
    return number;
}

static bool is_system_header(const char *file)
{
    return file && strstr(file, "/usr/include/");
}

/* Moves `scope` to its child that holds the address, if it has one. */
static bool enter_scope(Dwarf_Die *scope, Dwarf_Addr address)
{
    for (int end = dwarf_child(scope, scope); !end; end = dwarf_siblingof(scope, scope))
        if (dwarf_haspc(scope, address) > 0)
            return true;
    return false;
}

/* libc's headers wrap open and others in inline functions. Their caller is the one to blame. */
static void blame_caller(Dwarf_Die *unit, Dwarf_Addr address, struct source *source)
{
    Dwarf_Files *files;
    if (dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return;
    for (Dwarf_Die scope = *unit; enter_scope(&scope, address);) {
        if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
            continue;
        const char *file = dwarf_filesrc(files, number_of(&scope, DW_AT_call_file), NULL, NULL);
        if (file && !is_system_header(file)) {
            source->file = file;
            source->line = (int)number_of(&scope, DW_AT_call_line);
        }
    }
}

struct source source_of(const char *object, uint64_t offset)
{
    struct source source = {0};
    Dwfl_Module *module = module_of(object);
    if (!module)
        return source;
    Dwarf_Addr call = offset - 1, bias;
    GElf_Sym symbol;
    source.function = dwfl_module_addrinfo(module, call, &source.offset, &symbol, NULL, NULL, NULL);
    source.offset++;
    Dwarf_Die *unit = unit_at(module, call, &bias);
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, call - bias) : NULL;
    if (!line)
        return source;
    source.file = dwarf_linesrc(line, NULL, NULL);
    dwarf_lineno(line, &source.line);
    if (is_system_header(source.file))
        blame_caller(unit, call - bias, &source);

    Dwarf_Attribute attribute;
    const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    if (source.file && source.file[0] != '/' && directory && directory[0] == '/')
        source.file = format("%s/%s", directory, source.file);
    return source;
}
