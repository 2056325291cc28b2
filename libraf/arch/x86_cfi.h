/* Reads the call frame information (CFI) in a loaded object's .eh_frame. It takes no lock and makes
 * no system call. */
#pragma once

#include "libraf/span.h"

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
