/* Where live frames may be, apart from the stack in use. */
#pragma once

enum scope {
    SCOPE_OWN_STACK,
    SCOPE_LISTED_STACKS, /* also the main stack, and those in stack_list.h */
    SCOPE_ALL_MEMORY,
};

/* Takes no lock, so no other thread may be running. */
enum scope coroutines_scope(void);

/* Safe beside other threads, at the price of missing what runtimes.h would find. */
enum scope coroutines_scope_so_far(void);
