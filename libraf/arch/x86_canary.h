/* Reads a function's machine code to find its canary. */
#pragma once

#include "libraf/arch/x86_cfi.h"

/* CFI_NOT_SAVED means that the function has no canary, and CFI_UNSUPPORTED that it may have one. */
struct cfi_address canary_address(struct span function);
