# Each name in the source must be the symbol that the program imports.
foreach name : ['call', 'churn', 'flip', 'probe_loop', 'race_loop', 'stream_state']
  executable(name, name + '.c',
    c_args: ['-U_FILE_OFFSET_BITS', '-U_FORTIFY_SOURCE'],
    include_directories: root_include)
endforeach

shared_library('after-symlink', 'after_symlink.c')

if cpu == 'i386'
  executable('call_time64', 'call.c', c_args: '-D_TIME_BITS=64', include_directories: root_include)
endif
