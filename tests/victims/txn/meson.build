shared_library('before-swap', 'before_swap.c')
shared_library('pause-deleter', 'pause_deleter.c')
