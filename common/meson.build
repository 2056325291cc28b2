# Headers only: libunwind is opened at run time and never linked.
cc.has_header('libunwind.h', required: true)

common_sources = files(
  'sys/bpf.c', 'sys/glob.c', 'sys/hash.c', 'sys/libc.c', 'sys/objects.c', 'sys/process.c',
  'sys/readable.c', 'sys/sandbox.c', 'sys/scratch.c', 'sys/sealed.c', 'sys/symbol.c', 'sys/text.c',
  'fs/accounts.c', 'fs/climb.c', 'fs/hard_link.c', 'fs/inode.c', 'fs/path.c', 'fs/trust.c',
  'fs/walk.c',
  'config/file.c', 'config/keys.c', 'config/library.c', 'config/reader.c', 'config/section.c',
  'config/settings.c',
  'log/backtrace.c', 'log/bad_setting.c', 'log/event.c', 'log/sink.c',
  'preload/real.c', 'preload/start.c')

common_lib = static_library('common', common_sources,
  c_args: preload_args,
  include_directories: root_include,
  gnu_symbol_visibility: 'hidden',
  override_options: preload_small,
  pic: true)

common = declare_dependency(link_with: common_lib, include_directories: root_include)

# For the guards. In the archive, this wrapper of prctl would replace libc's in the command too.
common_with_watch = declare_dependency(sources: files('preload/watch.c'), dependencies: common)
