/* Reads program files, often as root, and any user may have made them. So only regular files are
 * opened, without blocking; nothing is run or mapped; and each size or offset in them is bounded.
 */
#include "hardshim/host/program.h"

#include "hardshim/util/cli.h"
#include "hardshim/util/path.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/param.h>
#include <sys/xattr.h>
#include <unistd.h>

#define SHEBANG_SIZE 256
#define MAX_INTERPRETERS 8
#define MAX_PART_SIZE (256 << 20)
#define BLANKS " \t"

extern const ElfW(Ehdr) own_header __asm__("__ehdr_start");

static void read_shebang(char *line, struct program *program)
{
    char *end = line + strcspn(line, "\n");
    while (end > line && strchr(BLANKS, end[-1]))
        end--;
    *end = '\0';
    line += strspn(line, BLANKS);
    program->kind = PROGRAM_SCRIPT;
    program->interpreter = strsep(&line, BLANKS);
    if (line)
        program->argument = line + strspn(line, BLANKS);
}

/* libelf holds a copy of each part until the end, and a sparse file can claim any size. So every
 * kind of part is read once, and only up to a limit. */
static Elf_Data *read_part(Elf *elf, GElf_Off offset, size_t size, Elf_Type type)
{
    if (size > MAX_PART_SIZE)
        return NULL;
    return elf_getdata_rawchunk(elf, (int64_t)offset, size, type);
}

/* Section headers may be stripped, so everything that the loader uses is read as it reads it. */
static Elf_Data *data_at_address(Elf *elf, GElf_Addr address, size_t size)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
            return read_part(elf, address - segment.p_vaddr + segment.p_offset, size, ELF_T_BYTE);
    return NULL;
}

/* The string at `offset`, which lasts as long as `strings`; or "" if it is too long for a path. */
static const char *path_in(const Elf_Data *strings, size_t offset)
{
    if (!strings || offset >= strings->d_size)
        return "";
    const char *path = (const char *)strings->d_buf + offset;
    if (!memchr(path, '\0', MIN(strings->d_size - offset, PATH_MAX)))
        return "";
    return path;
}

static GElf_Xword dynamic_value(Elf_Data *dynamic, GElf_Sxword tag)
{
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(dynamic, i, &entry) && entry.d_tag != DT_NULL; i++)
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    return 0;
}

static bool data_has(const Elf_Data *data, const char *bytes, size_t size)
{
    return data && data->d_buf && memmem(data->d_buf, data->d_size, bytes, size);
}

/* The last DT_NEEDED entry that has this file name, or NULL. */
static const char *find_needed(Elf_Data *dynamic, const Elf_Data *strings, const char *file_name)
{
    const char *found = NULL;
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(dynamic, i, &entry) && entry.d_tag != DT_NULL; i++) {
        const char *name = entry.d_tag == DT_NEEDED ? path_in(strings, entry.d_un.d_val) : "";
        if (strcmp(basename(name), file_name) == 0)
            found = name;
    }
    return found ? format("%s", found) : NULL;
}

static void read_dynamic(Elf *elf, Elf_Data *dynamic, struct program *program)
{
    Elf_Data *strings =
        data_at_address(elf, dynamic_value(dynamic, DT_STRTAB), dynamic_value(dynamic, DT_STRSZ));
    program->has_stack_protector = data_has(strings, "__stack_chk_fail", sizeof "__stack_chk_fail");
    for (enum library guard = 0; guard < GUARD_COUNT; guard++) {
        program->needed[guard] = find_needed(dynamic, strings, library_file_name(guard));
        if (program->needed[guard])
            program->needed_guards |= 1U << guard;
    }
    GElf_Xword run_path = dynamic_value(dynamic, DT_RUNPATH);
    if (!run_path)
        run_path = dynamic_value(dynamic, DT_RPATH);
    if (run_path)
        program->run_path = format("%s", path_in(strings, run_path));
}

static enum program_kind kind_of_loader(const char *path)
{
    const char *name = basename(path);
    if (strncmp(name, "ld-musl", strlen("ld-musl")) == 0)
        return PROGRAM_MUSL;
    if (strncmp(name, "ld-linux", strlen("ld-linux")) == 0)
        return PROGRAM_GLIBC;
    return PROGRAM_OTHER_LOADER;
}

static void read_sections(Elf *elf, struct program *program)
{
    size_t names;
    GElf_Shdr header, constants = {0};
    if (elf_getshdrstrndx(elf, &names) != 0 || !gelf_getshdr(elf_getscn(elf, names), &header) ||
        header.sh_size > MAX_PART_SIZE || (header.sh_flags & SHF_COMPRESSED))
        return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header))
            continue;
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (name && (strcmp(name, ".go.buildinfo") == 0 || strcmp(name, ".note.go.buildid") == 0))
            program->is_go = true;
        if (name && strcmp(name, ".rodata") == 0)
            constants = header;
    }
    if (program->kind == PROGRAM_STATIC)
        program->has_stack_protector |=
            data_has(read_part(elf, constants.sh_offset, constants.sh_size, ELF_T_BYTE),
                     "stack smashing", strlen("stack smashing"));
}

static unsigned architecture_of(unsigned machine, const unsigned char *identity)
{
    return machine << 16 | (unsigned)identity[EI_CLASS] << 8 | identity[EI_DATA];
}

static void read_elf(Elf *elf, const GElf_Ehdr *header, struct program *program)
{
    GElf_Phdr segment, last_dynamic = {0};
    program->architecture = architecture_of(header->e_machine, header->e_ident);
    program->native =
        program->architecture == architecture_of(own_header.e_machine, own_header.e_ident);
    /* The kernel takes the first PT_INTERP, and the loader the last PT_DYNAMIC. */
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_INTERP && !program->interpreter)
            program->interpreter = format(
                "%s", path_in(read_part(elf, segment.p_offset, segment.p_filesz, ELF_T_BYTE), 0));
        if (segment.p_type == PT_DYNAMIC)
            last_dynamic = segment;
        if (segment.p_filesz)
            program->is_truncated |=
                segment.p_offset + segment.p_filesz > (GElf_Off)program->status.st_size;
    }
    Elf_Data *dynamic = NULL;
    if (last_dynamic.p_filesz)
        dynamic = read_part(elf, last_dynamic.p_offset, last_dynamic.p_filesz, ELF_T_DYN);
    if (dynamic)
        read_dynamic(elf, dynamic, program);
    bool is_program =
        header->e_type == ET_EXEC || (dynamic && (dynamic_value(dynamic, DT_FLAGS_1) & DF_1_PIE));
    if (program->interpreter)
        program->kind = kind_of_loader(program->interpreter);
    else if (is_program)
        program->kind = PROGRAM_STATIC;
    else
        program->kind = PROGRAM_LIBRARY;
    read_sections(elf, program);
}

bool program_inspect(int fd, const char *path, struct program *program)
{
    char *start = keep(calloc(SHEBANG_SIZE + 1, 1));
    *program = (struct program){.path = path};
    if (fstat(fd, &program->status) != 0)
        return false;
    /* A script may name any file, and reading one such as /proc/kmsg, of size 0, has effects. */
    if (!S_ISREG(program->status.st_mode) || !program->status.st_size)
        return true;
    if (pread(fd, start, SHEBANG_SIZE, 0) < 0)
        return false;
    program->has_capabilities = fgetxattr(fd, "security.capability", NULL, 0) > 0;
    if (strncmp(start, "#!", 2) == 0) {
        read_shebang(start + 2, program);
        return true;
    }
    GElf_Ehdr header;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    if (elf && gelf_getehdr(elf, &header))
        read_elf(elf, &header, program);
    elf_end(elf);
    return true;
}

bool program_read(const char *path, struct program *program)
{
    *program = (struct program){.path = path};
    if (stat(path, &program->status) != 0)
        return false;
    if (!S_ISREG(program->status.st_mode))
        return true;
    program->has_capabilities = getxattr(path, "security.capability", NULL, 0) > 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return false;
    bool inspected = program_inspect(fd, path, program);
    close(fd);
    return inspected;
}

const char *program_find(const char *command)
{
    return find_command(command, getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin");
}

const char *program_sought_by_env(const struct program *script)
{
    if (!script->argument || strcmp(basename(script->interpreter), "env") != 0)
        return NULL;
    char *rest = format("%s", script->argument);
    for (const char *word; (word = strsep(&rest, BLANKS));)
        if (*word && *word != '-' && !strchr(word, '='))
            return word;
    return NULL;
}

/* snap(8), a Go program, starts the snap that is named like the link by which it was called. */
static bool starts_snap(const struct program *program)
{
    return program->is_go && strcmp(basename(program->path), "snap") != 0 &&
           strcmp(basename(path_real(program->path)), "snap") == 0;
}

bool program_resolve(const char *path, struct program *program)
{
    for (int depth = 0; depth < MAX_INTERPRETERS; depth++) {
        if (!program_read(path, program))
            return false;
        program->starts_snap = starts_snap(program);
        if (program->kind != PROGRAM_SCRIPT)
            return true;
        const char *sought = program_sought_by_env(program);
        const char *found = sought ? program_find(sought) : NULL;
        path = found ? found : program->interpreter;
    }
    errno = ELOOP;
    return false;
}

const char *program_obstacle(const struct program *program)
{
    if (program->starts_snap)
        return SNAP_OBSTACLE;
    switch (program->kind) {
    case PROGRAM_GLIBC:
        if (program->native)
            return NULL;
        return "is built for another architecture than hardshim's libraries; use a build of "
               "hardshim for that architecture";
    case PROGRAM_STATIC:
        return "is statically linked, so it loads no library; use a dynamically linked build of it";
    case PROGRAM_MUSL:
        return "uses musl, which cannot load the guards; use a build of it for glibc";
    case PROGRAM_OTHER_LOADER:
        return "uses a loader other than glibc's; use a build of it for glibc";
    case PROGRAM_SCRIPT:
        return "is a script; name its interpreter instead";
    default:
        return "is neither an ELF program nor a script with a #! line; check the name, or name its "
               "interpreter first";
    }
}

const char *program_privilege(const struct program *program)
{
    mode_t mode = program->status.st_mode;
    if (mode & S_ISUID)
        return "setuid";
    if ((mode & S_ISGID) && (mode & S_IXGRP))
        return "setgid";
    if (program->has_capabilities)
        return "given file capabilities";
    return NULL;
}
