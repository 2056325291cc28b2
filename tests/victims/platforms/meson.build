executable('without_openat2', 'without_openat2.c', include_directories: root_include)
executable('as_linux_6_1', 'as_linux_6_1.c', include_directories: root_include)
executable('sandboxed', 'sandboxed.c', include_directories: root_include)
executable('probe_newer', 'probe_newer.c')
shared_library('old-statx', 'old_statx.c', include_directories: root_include)

if cpu == 'i386'
  executable('sandboxed_time64', 'sandboxed.c',
    c_args: '-D_TIME_BITS=64', include_directories: root_include)
  executable('between_time64', 'between.c', c_args: '-D_TIME_BITS=64')
  executable('old_versions', 'old_versions.c', c_args: '-U_FILE_OFFSET_BITS')
endif
