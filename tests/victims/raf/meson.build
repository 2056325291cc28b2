# Every function checks a canary, and no call gives up its frame early.
guarded = ['-fstack-protector-all', '-fno-optimize-sibling-calls', '-U_FORTIFY_SOURCE']
threads = dependency('threads')

executable('scenario', 'scenario.c', 'conditions.c', 'places.c', 'ways.c',
  c_args: guarded, dependencies: [threads, libdl, libutil], build_rpath: '$ORIGIN')
# The filters list one processor's system calls, and the two beside them have its assembly.
foreach name : ['family', 'fibers', 'overflow_server', 'sharing', 'strict'] + (cpu == 'x86_64' ? ['callers_frame', 'filtered', 'syscall_stack'] : [])
  executable(name, name + '.c', c_args: guarded, dependencies: [threads, libdl])
endforeach
foreach name, flags : {
  'data': [],
  'data-unoptimized': ['-O0'],
  'data-without-tables': ['-g0', '-fno-asynchronous-unwind-tables', '-fno-unwind-tables'],
}
  executable(name, 'data.c', c_args: guarded + flags, dependencies: threads)
endforeach
executable('fibers-unoptimized', 'fibers.c', c_args: guarded + ['-O0'], dependencies: [threads, libdl])
foreach visibility : ['default', 'hidden']
  handler = guarded + ['-DVISIBILITY="@0@"'.format(visibility)]
  executable('fibers-' + visibility + '-handler', 'fibers.c', 'own_handler.c',
    c_args: handler, dependencies: [threads, libdl])
  shared_library('raf-' + visibility + '-handler', 'module.c', 'own_handler.c', c_args: handler)
endforeach
# GNU ld leaves this program's symbol index empty.
executable('data-fixed-address', 'data.c',
  c_args: guarded + ['-fPIC'], link_args: '-no-pie', dependencies: threads)
executable('linked', 'linked.c',
  c_args: guarded, dependencies: threads, include_directories: public_include, link_with: libraf)

shared_library('raf-early', 'early.c', c_args: guarded, dependencies: threads)
shared_library('raf-module', 'module.c', c_args: guarded)
shared_library('raf-switcher', 'switcher.c')
shared_library('raf-large-tls', 'large_tls.c')

reader = source_root / 'hardshim/status'
if cpu == 'aarch64'
  # Where the canary lies, and how it is found, depends on how the program is linked.
  foreach name, linking : {
    'global': ['-fPIE', ['-pie']],
    'global-copy': ['-fno-PIE', ['-no-pie']],
    'global-writable-copy': ['-fno-PIE', ['-no-pie', '-Wl,-z,norelro,--hash-style=sysv']],
  }
    executable(name, 'global_aarch64.c', reader / 'arch/aarch64.c',
      c_args: guarded + linking[0], link_args: linking[1], include_directories: root_include)
  endforeach
else
  executable('wrong_tables', 'wrong_tables.c', c_args: guarded)
  executable('never_returns', 'never_returns.c', c_args: '-fstack-protector-strong')
  executable('interrupt', 'interrupt.c', c_args: guarded)
  executable('stack_list', 'stack_list.c', source_root / 'libraf/stacks/list.c', dependencies: common)
endif
if not meson.is_cross_build()
  shared_library('raf-emulated-proc', 'emulated_proc.c')
endif
