/* Where live frames may be, apart from the stack in use. */
#pragma once

enum reach {
    REACH_OWN_STACK,
    REACH_LISTED_STACKS, /* also the main stack, and those in stack_list.h */
    REACH_ALL_MEMORY,
};

/* Takes no lock, so no other thread may be running. */
enum reach coroutines_reach(void);

/* Safe beside other threads, at the price of missing what runtimes.h would find. */
enum reach coroutines_known_reach(void);
