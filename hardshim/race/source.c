#include "hardshim/race/findings.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

struct frame {
    const char *object;  /* a program or a library */
    Dwfl_Module *module; /* NULL if that cannot be read */
    uint64_t offset;     /* the return address, less the object's load bias */
};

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

static Dwfl_Module *module_of(const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_local_debug_file};
    struct object {
        Dwfl *session;
        Dwfl_Module *module;
    };
    static void *objects;
    struct object *object = table_at(&objects, path, sizeof(struct object));
    if (!object->session) {
        object->session = allocated(dwfl_begin(&callbacks));
        struct stat status; /* the command gave the path, and to open a FIFO would block */
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
            object->module = dwfl_report_elf(object->session, path, path, -1, 0, true);
        dwfl_report_end(object->session, NULL, NULL);
    }
    return object->module;
}

/* Reads the line at `*rest`, and moves past it. */
static bool next_frame(const struct file_call *call, const char **rest, struct frame *frame)
{
    char *space;
    const char *end = strchr(*rest, '\n');
    if (!end)
        return false;
    frame->offset = strtoull(*rest, &space, 16);
    int length = (int)(end - space) - 1;
    frame->object = length > 0 ? format("%.*s", length, space + 1) : call->executable;
    frame->module = module_of(frame->object);
    *rest = end + 1;
    return true;
}

json_t *source_frames(const struct file_call *call)
{
    json_t *frames = allocated(json_array());
    struct frame frame;
    for (const char *rest = call->frames; next_frame(call, &rest, &frame);) {
        GElf_Off offset;
        GElf_Sym symbol;
        const char *name = dwfl_module_addrinfo(frame.module, frame.offset - 1, &offset, &symbol,
                                                NULL, NULL, NULL);
        const char *function = name ? format("%s+0x%" PRIx64, name, offset + 1) : "";
        json_array_append_new(frames, json_text(format("%s(%s+0x%" PRIx64 ")", function,
                                                       frame.object, frame.offset)));
    }
    return frames;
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
static void blame_caller(Dwarf_Die *unit, Dwarf_Addr address, struct site *site)
{
    Dwarf_Files *files;
    if (dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return;
    for (Dwarf_Die scope = *unit; enter_scope(&scope, address);) {
        if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
            continue;
        const char *file = dwarf_filesrc(files, number_of(&scope, DW_AT_call_file), NULL, NULL);
        if (file && !is_system_header(file)) {
            site->file = file;
            site->line = (int)number_of(&scope, DW_AT_call_line);
        }
    }
}

static bool find_line(const struct frame *frame, struct site *site)
{
    Dwarf_Addr call = frame->offset - 1, bias;
    Dwarf_Die *unit = unit_at(frame->module, call, &bias);
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, call - bias) : NULL;
    if (!line || !(site->file = dwarf_linesrc(line, NULL, NULL)))
        return false;
    dwarf_lineno(line, &site->line);
    if (is_system_header(site->file))
        blame_caller(unit, call - bias, site);

    Dwarf_Attribute attribute;
    const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    if (site->file[0] != '/' && directory && directory[0] == '/')
        site->file = format("%s/%s", directory, site->file);
    return true;
}

bool source_site(const struct file_call *call, struct site *site)
{
    struct frame frame;
    for (const char *rest = call->frames; next_frame(call, &rest, &frame);)
        if (frame.module && !matches("@(libc.|*libraceguard-lite)*", basename(frame.object)) &&
            find_line(&frame, site))
            return true;
    return false;
}
