/* The unwinder of both x86 processors, which tells a frame's canary from data. It runs in a new
 * child, so it takes no lock and makes no system call. x86_frames.c and x86_missed.c use these. */
#pragma once

#include "libraf/canary.h"

/* x86_code.c finds the loaded code at an address. */

struct code {
    struct span segment;         /* empty if no loaded object has code there */
    const int32_t *eh_frame_hdr; /* the index of the object's unwind tables, or NULL */
};

struct code code_at(uintptr_t pc);

/* The object's first segment of code. */
struct span code_of(const struct link_map *object);

/* x86_cfi.c reads the call frame information (CFI) in an object's .eh_frame. */

/* An address, as an offset from a register or from the canonical frame address (CFA), which is the
 * stack pointer before the call. */
struct cfi_address {
    enum { CFI_NOT_SAVED, CFI_UNSUPPORTED, CFI_CFA, CFI_SP, CFI_FP } base;
    intptr_t offset;
    bool indirect; /* the address is read from there */
};

struct cfi_row {
    struct cfi_address cfa, saved_fp, saved_pc, saved_sp;
    intptr_t lowest_saved; /* the offset from the CFA of the lowest saved register */
};

struct cfi {
    struct span function;
    struct cfi_row row;
    bool is_signal_frame;
};

/* Returns false if the instruction at `pc` has no CFI that we can read. */
bool cfi_at(uintptr_t pc, struct cfi *cfi);

/* x86_canary.c reads a function's machine code to find its canary. CFI_NOT_SAVED means that the
 * function has none, and CFI_UNSUPPORTED that it may have one. */
struct cfi_address canary_address(struct span function);
