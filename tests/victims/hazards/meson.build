hazard_args = ['-U_FILE_OFFSET_BITS', '-U_FORTIFY_SOURCE', '-fstack-protector-all']

foreach name : ['allocator', 'cancel', 'host', 'lookup', 'protected', 'small_stack', 'storm', 'versions', 'vfork']
  executable(name, name + '.c', c_args: hazard_args, dependencies: [dependency('threads'), libdl])
endforeach
foreach name : ['early', 'module']
  shared_library('hazard-' + name, name + '.c', c_args: hazard_args)
endforeach
foreach style : ['gnu', 'sysv']
  shared_library('hazard-behind-' + style, 'behind.c', link_args: '-Wl,--hash-style=' + style)
endforeach
shared_library('hazard-behind-indirect', 'behind.c', c_args: '-DINDIRECT')
executable('early_lookup', 'early_lookup.c', c_args: '-fno-builtin', dependencies: libdl)
shared_library('hazard-by-dlsym', 'by_dlsym.c', dependencies: libdl)
