# Every failed probe runs through these, so they are built for speed.
raceguard_cache = static_library('raceguard-cache', 'cache.c', 'name.c',
  c_args: preload_args,
  include_directories: root_include,
  gnu_symbol_visibility: 'hidden',
  pic: true)

raceguard_core = files(
  'approvals.c', 'family.c', 'next_open.c', 'open.c', 'place.c', 'resolve.c', 'resolve_by_name.c',
  'start.c', 'verdict.c', 'rules/appeared.c', 'rules/foreign_link.c', 'rules/swap.c')

raceguard_wrappers = files(
  'wrappers/attributes.c', 'wrappers/bind.c', 'wrappers/create.c', 'wrappers/directory.c',
  'wrappers/open.c', 'wrappers/probe.c', 'wrappers/process.c', 'wrappers/sandbox.c',
  'wrappers/stdio.c', 'wrappers/temp_file.c', 'wrappers/temp_name.c', 'wrappers/times.c',
  'wrappers/two_names.c')

raceguard = shared_library('raceguard-lite', raceguard_core, raceguard_wrappers,
  c_args: preload_args,
  link_args: [preload_link_args,
              '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'],
  link_depends: 'exports.map',
  link_with: raceguard_cache,
  dependencies: common,
  gnu_symbol_visibility: 'hidden',
  override_options: preload_small,
  install: true)
