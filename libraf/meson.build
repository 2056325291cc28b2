raf_includes = [root_include, public_include]
if cpu == 'aarch64'
  raf_arch = files('arch/aarch64.c')
else
  raf_arch = files('arch/x86_canary.c', 'arch/x86_cfi.c', 'arch/x86_code.c', 'arch/x86_frames.c',
                   'arch/x86_missed.c')
endif

# Vector code fetches constants from a page that each child would have to fault in.
raf_args = preload_args + ['-fno-tree-vectorize']

# These frames cannot have a canary. They return while a scan has rewritten them and the new value
# is not yet in force, or, in clone.c, to a child whose TLS is of the program's making.
raf_unguarded = static_library('raf-unguarded',
  'canary.c', 'renew/clone.c', 'renew/repair.c', 'scan/matches.c', 'scan/memory.c', 'scan/pages.c',
  raf_arch,
  c_args: raf_args + ['-fno-stack-protector'],
  include_directories: raf_includes,
  gnu_symbol_visibility: 'hidden',
  override_options: preload_small,
  pic: true)

libraf = shared_library('raf',
  'renew/events.c', 'renew/fork.c', 'renew/generator.c', 'renew/jumps.c', 'renew/start.c',
  'renew/steps.c', 'scan/proc.c', 'stacks/coroutines.c', 'stacks/hints.c', 'stacks/list.c',
  'stacks/mappings.c', 'stacks/runtimes.c', 'stacks/stacks.c',
  c_args: raf_args,
  link_whole: raf_unguarded,
  link_args: preload_link_args + ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'],
  link_depends: 'exports.map',
  include_directories: raf_includes,
  dependencies: common_with_watch,
  gnu_symbol_visibility: 'hidden',
  override_options: preload_small,
  install: true)

install_headers('../include/raf.h')
import('pkgconfig').generate(
  name: 'raf',
  description: 'A new stack canary in every forked child',
  libraries: ['-L${libdir}', '-lraf'])
