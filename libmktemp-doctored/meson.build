# Installed outside the loader's search path, because it makes programs weaker on purpose.
libmktemp_doctored = shared_library('mktemp-doctored',
  'checks.c', 'exec.c', 'options.c', 'uses.c', 'watch.c', 'window.c',
  'script/bash.c', 'script/java.c', 'script/node.c', 'script/perl.c', 'script/python.c',
  'script/ruby.c',
  c_args: preload_args,
  link_args: preload_link_args + ['-Wl,--version-script=' + meson.current_source_dir() / exports_map],
  link_depends: exports_map,
  dependencies: common,
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: private_libdir)
