txn_engine_sources = files(
  'changes.c', 'compare.c', 'copy.c', 'engine.c', 'flags.c', 'locks.c', 'manifest.c', 'message.c',
  'placeholder.c', 'processes.c', 'prune.c', 'remove.c', 'slots.c', 'store.c', 'swap.c', 'system.c',
  'tidy.c', 'traverse.c', 'validate.c', 'xattrs.c')

libtxn = shared_library('txn', 'api.c', '../common/sys/text.c', txn_engine_sources,
  soversion: 1,
  c_args: hardening,
  dependencies: dependency('threads'),
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  link_depends: 'exports.map',
  include_directories: [root_include, public_include],
  install: true)

install_headers('../include/txn.h')
import('pkgconfig').generate(
  name: 'txn',
  description: 'Change a directory tree all at once, or not at all',
  libraries: ['-L${libdir}', '-ltxn'])
