# The way from the command's directory to the libraries', so that an installed tree can be moved.
bin_to_lib = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libdir'), check: true).stdout().strip()

hardshim_sources = files(
  'main.c', '../common/config/keys.c', '../common/config/reader.c', '../common/sys/sandbox.c',
  '../common/sys/bpf.c', '../common/sys/text.c')
# util/config_hooks.c stands in for common/config/library.c.
hardshim_dependencies = [common, dependency('libelf'), dependency('libdw'), dependency('jansson'),
                         dependency('threads')]

foreach folder : ['util', 'host', 'run', 'status', 'scan', 'events', 'wrap', 'unwrap', 'enable',
                  'disable', 'race', 'jail', 'txn']
  subdir(folder)
endforeach

hardshim_args = ['-DHARDSHIM_VERSION="@0@"'.format(meson.project_version()),
                 '-DABSTRACTION="@0@/apparmor-abstraction"'.format(abstraction_dir),
                 '-DBIN_TO_LIB="@0@"'.format(bin_to_lib)]

hardshim = executable('hardshim', hardshim_sources,
  c_args: hardshim_args + hardening,
  include_directories: [root_include, public_include],
  dependencies: hardshim_dependencies,
  pie: true,
  install: true)

if has_jail
  executable('jail-init', jail_init_sources,
    c_args: [hardening, '-fPIE'],
    link_args: '-static-pie',
    include_directories: root_include,
    install: true,
    install_dir: private_libdir)
endif

# What the tests run. It lies here, from where the command finds the build tree's libraries.
if get_option('tests') and not meson.is_cross_build()
  executable('hardshim-sanitized', hardshim_sources,
    c_args: hardshim_args,
    include_directories: [root_include, public_include],
    dependencies: [hardshim_dependencies, sanitizers],
    override_options: ['optimization=1'])
endif

install_data('completion.bash', rename: 'hardshim',
  install_dir: get_option('datadir') / 'bash-completion/completions')
