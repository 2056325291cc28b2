/* The floor: what it costs to preload anything at all. */
typedef int nothing;
