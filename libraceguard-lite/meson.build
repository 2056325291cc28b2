# Every probe runs through these, so they are built for speed, except where that would
# take the library past 64 KiB of code.
raceguard_hot = static_library('raceguard-hot', 'cache.c', 'name.c', 'readable.c', 'wrappers/probe.c',
  c_args: [preload_args, '-fno-tree-vectorize'],
  include_directories: root_include,
  gnu_symbol_visibility: 'hidden',
  override_options: cpu == 'x86_64' ? [] : preload_small,
  pic: true)

raceguard_core = files(
  'approvals.c', 'family.c', 'next_open.c', 'open.c', 'place.c', 'resolve.c', 'resolve_by_name.c',
  'start.c', 'verdict.c', 'rules/appeared.c', 'rules/foreign_link.c', 'rules/swap.c')

raceguard_wrappers = files(
  'wrappers/attributes.c', 'wrappers/bind.c', 'wrappers/create.c', 'wrappers/directory.c',
  'wrappers/memory.c', 'wrappers/open.c', 'wrappers/process.c', 'wrappers/sandbox.c',
  'wrappers/stdio.c', 'wrappers/temp_file.c', 'wrappers/temp_name.c', 'wrappers/times.c',
  'wrappers/two_names.c')

raceguard_time64 = []
if cpu == 'i386'
  raceguard_time64 = static_library('raceguard-time64', 'wrappers/times.c',
    c_args: [preload_args, '-D_FILE_OFFSET_BITS=64', '-D_TIME_BITS=64'],
    include_directories: root_include,
    gnu_symbol_visibility: 'hidden',
    override_options: preload_small,
    pic: true)
endif

raceguard = shared_library('raceguard-lite', raceguard_core, raceguard_wrappers,
  c_args: preload_args,
  link_args: [preload_link_args,
              '-Wl,--version-script=' + meson.current_source_dir() / exports_map],
  link_depends: exports_map,
  link_whole: [raceguard_hot, raceguard_time64],
  dependencies: common,
  gnu_symbol_visibility: 'hidden',
  override_options: preload_small,
  install: true)
