/* The classic BPF that seccomp accepts. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>
#include <stddef.h>

/* Whether the kernel would carry out this call. The code need not be valid. A verdict that depends
 * on the caller's address, a tracer or a supervisor counts as no. */
bool bpf_allows(const struct sock_filter *code, size_t length, long number,
                const long arguments[6]);
