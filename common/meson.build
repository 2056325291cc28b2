# Headers only: libunwind is opened at run time and never linked.
cc.has_header('libunwind.h', required: true)

common_sources = files(
  'config_file.c', 'config_keys.c', 'config_reader.c', 'config_section.c',
  'backtrace.c', 'event.c', 'glob.c', 'inode.c', 'library.c', 'path.c', 'real.c', 'scratch.c',
  'settings.c', 'sink.c', 'symbol.c', 'text.c', 'trust.c', 'walk.c',
  'accounts.c', 'climb.c', 'hard_link.c', 'hash.c', 'sandbox.c', 'sandbox_bpf.c')

common_lib = static_library('common', common_sources,
  c_args: preload_args,
  include_directories: root_include,
  gnu_symbol_visibility: 'hidden',
  override_options: preload_small,
  pic: true)

common = declare_dependency(link_with: common_lib, include_directories: root_include)
