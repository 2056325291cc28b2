executable('reader', 'reader.c')
shared_library('before-swap', 'before_swap.c')
