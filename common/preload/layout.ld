/* Pages for what sys/sealed.h marks. They follow the loader's RELRO pages, so that the kernel joins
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

/* Constants join the read-only segment before the code. One of their own would cost each process a
 * mapping and a page fault. */
SECTIONS
{
    .constants : { *(.rodata .rodata.*) }
    .eh_frame_hdr : { *(.eh_frame_hdr) }
    .eh_frame : { KEEP(*(.eh_frame)) }
}
INSERT AFTER .gnu.version_r;
