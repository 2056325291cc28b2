/* Pages for variables marked SEALED. They follow the loader's RELRO pages, so that the kernel joins
 * the two, and a fork has no more mappings to copy. That is why .data is moved behind them. */
SECTIONS
{
    .sealed : ALIGN(CONSTANT(MAXPAGESIZE)) {
        HIDDEN(sealed_start = .);
        HIDDEN(first_real = .);
        KEEP(*(.sealed.real))
        HIDDEN(end_of_reals = .);
        *(.sealed)
        *(.sealed.large)
    }
    .unsealed : ALIGN(CONSTANT(MAXPAGESIZE)) {
        HIDDEN(sealed_end = .);
        *(.data .data.rel .data.rel.local)
    }
}
INSERT AFTER .data;

/* Variables marked LARGE. */
SECTIONS
{
    .large (NOLOAD) : { *(.bss.large) }
}
INSERT AFTER .bss;

/* Constants join the read-only segment before the code. One of their own would cost each process a
 * mapping and a page fault. */
SECTIONS
{
    .constants : { *(.rodata .rodata.*) }
    .eh_frame_hdr : { *(.eh_frame_hdr) }
    .eh_frame : { KEEP(*(.eh_frame)) }
}
INSERT AFTER .gnu.version_r;

/* The code that every process runs lies together, so that one page fault maps all of it. Meson
 * names an object file after its path. A file that is missing here costs only time. */
SECTIONS
{
    .text : {
        *(.text.startup .text.startup.* .text.exit .text.exit.* .text.*_start .text.start_once)
        *sys_symbol.c.o(.text.*) *sys_objects.c.o(.text.*) *sys_process.c.o(.text.*)
        *sys_sealed.c.o(.text.*) *sys_scratch.c.o(.text.*) *sys_sandbox.c.o(.text.*)
        *sys_libc.c.o(.text.*) *fs_inode.c.o(.text.*)
        *preload_real.c.o(.text.*) *config_*.c.o(.text.*)
        *renew_generator.c.o(.text.*) *stacks_stacks.c.o(.text.*)
        *(.text .text.*)
    }
}
INSERT BEFORE .fini;
