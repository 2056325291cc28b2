# What a walk and the rule foreign-link need. 'hardshim scan' has them too.
raceguard_walk = files(
  'guard/link_target.c', 'guard/report.c', 'guard/resolve_walk.c', 'guard/rights.c',
  'guard/trusted_links.c', 'guard/walk_caller.c', 'guard/walk_entries.c', 'guard/walk_links.c',
  'names/apache_checks.c', 'names/dangling.c', 'names/last_refusal.c', 'names/link_names.c',
  'names/looks.c', 'names/made.c', 'names/name.c', 'names/restrictions.c', 'names/sets.c',
  'rules/foreign_link.c')

raceguard_core = raceguard_walk + files(
  'start.c',
  'guard/change.c', 'guard/confined_bind.c', 'guard/judge.c', 'guard/kernel_features.c',
  'guard/notes.c', 'guard/open.c', 'guard/open_resolved.c', 'guard/resolve.c',
  'guard/resolve_flags.c', 'guard/resolve_kernel.c', 'guard/track_realpath.c',
  'names/approvals.c', 'names/misses.c', 'names/resolved_names.c', 'names/shared_ring.c',
  'rules/appeared.c', 'rules/fallback.c', 'rules/foreign_read.c', 'rules/own_link.c',
  'rules/squatter.c', 'rules/swap.c')

raceguard_wrappers = files(
  'wrappers/attributes.c', 'wrappers/create.c', 'wrappers/directory.c', 'wrappers/open.c',
  'wrappers/openat2.c', 'wrappers/probe.c', 'wrappers/realpath.c', 'wrappers/resources.c',
  'wrappers/sandbox.c', 'wrappers/socket.c', 'wrappers/spawn.c', 'wrappers/stdio.c',
  'wrappers/temp.c', 'wrappers/times.c', 'wrappers/two_names.c',
  'wrappers/wait.c', 'wrappers/walkers.c')

raceguard_time64 = []
if cpu == 'i386'
  raceguard_time64 = static_library('raceguard-time64', 'wrappers/times.c',
    c_args: [preload_args, '-D_FILE_OFFSET_BITS=64', '-D_TIME_BITS=64'],
    include_directories: root_include,
    gnu_symbol_visibility: 'hidden',
    override_options: preload_small,
    pic: true)
endif

# Each call passes through many small files, and after a system call every return is mispredicted.
raceguard_inlining = cc.get_id() == 'gcc' ? ['-O2', '-flto'] : ['-O2']

raceguard_map = glibc == '2.28' ? 'exports-2.28.map' : exports_map
raceguard = shared_library('raceguard-lite', raceguard_core, raceguard_wrappers,
  c_args: [preload_args, raceguard_inlining],
  link_args: [preload_link_args, raceguard_inlining,
              cc.get_id() == 'gcc' ? '-flto-partition=one' : [],
              '-Wl,--version-script=' + meson.current_source_dir() / raceguard_map],
  link_depends: raceguard_map,
  link_whole: raceguard_time64,
  dependencies: common_with_watch,
  gnu_symbol_visibility: 'hidden',
  install: true)
