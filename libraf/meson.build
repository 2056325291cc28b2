raf_includes = [root_include, public_include]
raf_arch = files('arch' / cpu + '.c')

# A child may come back through these frames with thread-local storage of the program's making.
raf_clone = static_library('raf-clone', 'clone.c',
  c_args: preload_args + ['-fno-stack-protector'],
  include_directories: raf_includes,
  gnu_symbol_visibility: 'hidden',
  pic: true)

libraf = shared_library('raf',
  'coroutines.c', 'fork.c', 'generator.c', 'memory.c', 'pages.c', 'proc.c', 'renew.c', 'repair.c',
  'sandbox.c', 'signals.c', 'siphash.c', 'smash.c', 'stacks.c', 'start.c', raf_arch,
  # Vector code fetches constants from a page that each child would have to fault in.
  c_args: preload_args + ['-fno-tree-vectorize'],
  link_whole: raf_clone,
  link_args: preload_link_args + ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'],
  link_depends: 'exports.map',
  include_directories: raf_includes,
  dependencies: common,
  gnu_symbol_visibility: 'hidden',
  install: true)

install_headers('../include/raf.h')
import('pkgconfig').generate(
  name: 'raf',
  description: 'A new stack canary in every forked child',
  libraries: ['-L${libdir}', '-lraf'])
