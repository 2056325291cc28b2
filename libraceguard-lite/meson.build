raceguard_core = files(
  'cache.c', 'family.c', 'name.c', 'next_open.c', 'open.c', 'place.c', 'resolve.c', 'verdict.c',
  'rules/appeared.c', 'rules/foreign_link.c', 'rules/swap.c')

raceguard_wrappers = files(
  'wrappers/attributes.c', 'wrappers/bind.c', 'wrappers/directory.c', 'wrappers/temp_file.c',
  'wrappers/times.c', 'wrappers/two_names.c',
  'wrappers/create.c', 'wrappers/open.c', 'wrappers/probe.c', 'wrappers/process.c',
  'wrappers/sandbox.c', 'wrappers/stdio.c', 'wrappers/temp_name.c')

raceguard = shared_library('raceguard-lite', 'start.c', raceguard_core, raceguard_wrappers,
  c_args: preload_args,
  link_args: [preload_link_args,
              '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'],
  link_depends: 'exports.map',
  dependencies: common,
  gnu_symbol_visibility: 'hidden',
  install: true)
