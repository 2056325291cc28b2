executable('idle', 'idle.c', c_args: '-fstack-protector-all', include_directories: root_include,
  dependencies: dependency('threads'))
if cpu == 'x86_64'
  executable('i386', 'i386.S', c_args: '-m32', link_args: ['-m32', '-static', '-nostdlib'])
  executable('symbols', 'symbols.c', source_root / 'hardshim/status/arch/aarch64.c',
    export_dynamic: true, include_directories: root_include)
endif
