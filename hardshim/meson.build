# The way from the command's directory to the libraries', so that an installed tree can be moved.
bin_to_lib = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libdir'), check: true).stdout().strip()

hardshim_sources = files(
  'auditd.c', 'children.c', 'cli.c', 'guard_calls.c', 'i386.c', 'json.c', 'libraries.c',
  'library.c', 'main.c', 'path.c', 'program.c', 'run.c',
  '../common/config/keys.c', '../common/config/reader.c', '../common/sys/sandbox.c',
  '../common/sys/bpf.c', '../common/sys/text.c')

hardshim_sources += files('apparmor.c', 'apparmor/policy.c')

hardshim_sources += files(
  'status.c', 'status/all.c',
  'status/arch' / cpu + '.c', 'status/canary.c', 'status/config.c', 'status/files.c',
  'status/machine.c', 'status/maps.c', 'status/memory.c', 'status/modes.c', 'status/process.c',
  'status/processes.c', 'status/program_file.c', 'status/report.c', 'status/unit.c')
if cpu != 'aarch64'
  hardshim_sources += files('status/arch/control_block.c')
endif

hardshim_sources += files(
  'safe_path.c', 'unwrap.c', 'wrap.c', 'wrap/attributes.c', 'wrap/command.c', 'wrap/image.c',
  'wrap/patch.c', 'wrap/record.c', 'wrap/search.c', 'wrap/target.c')

hardshim_sources += files(
  'enable.c', 'disable.c', 'enable/drop_in.c', 'enable/environment.c', 'enable/files.c',
  'enable/launchers.c', 'enable/overrides.c', 'enable/own_file.c', 'enable/system_mode.c',
  'enable/confinement.c', 'enable/filter.c', 'enable/syntax.c',
  'enable/preload.c', 'enable/trial.c', 'enable/unit.c')

hardshim_sources += files(
  'events.c', 'events/advice.c', 'events/formats.c', 'events/line.c', 'events/report.c',
  'events/source.c', 'events/stamp.c', 'events/summary.c', 'suggest.c')

hardshim_sources += raceguard_trail + files('scan.c', 'scan/unfair.c', 'descent.c')

hardshim_sources += files(
  'race.c', 'race/advice.c', 'race/baseline.c', 'race/call.c', 'race/decoy.c', 'race/describe.c',
  'race/finding.c', 'race/given.c', 'race/history.c', 'race/judge.c', 'race/place.c',
  'race/replay.c', 'race/report.c', 'race/runner.c', 'race/sarif.c', 'race/site.c',
  'race/source.c', 'race/table.c')

hardshim_sources += txn_engine_sources + files(
  'input.c', 'txn.c', 'txn/answer.c', 'txn/dialogue.c', 'txn/keeper.c', 'txn/saved.c', 'txn/view.c')

# Not where AppArmor would read it: installing enables nothing.
abstraction_dir = get_option('prefix') / get_option('datadir') / 'doc/hardshim'
configure_file(input: 'apparmor/abstraction.in', output: 'apparmor-abstraction',
  configuration: {'libdir': get_option('prefix') / get_option('libdir')},
  install_dir: abstraction_dir)

hardshim_args = ['-DHARDSHIM_VERSION="@0@"'.format(meson.project_version()),
                 '-DABSTRACTION="@0@/apparmor-abstraction"'.format(abstraction_dir),
                 '-DBIN_TO_LIB="@0@"'.format(bin_to_lib)]
# library.c stands in for common/config/library.c.
hardshim_dependencies = [common, dependency('libelf'), dependency('libdw'), dependency('jansson'),
                         dependency('threads')]

seccomp = dependency('libseccomp', version: '>= 2.5.2', native: true, required: get_option('jail'))
if seccomp.found() and jail_has_headers
  hardshim_sources += files(
    'jail.c', 'jail/accept.c', 'jail/address.c', 'jail/call.c', 'jail/channel.c', 'jail/connect.c',
    'jail/kernel.c', 'jail/launch.c', 'jail/listen.c', 'jail/log.c',
    'jail/mounts.c', 'jail/policy.c', 'jail/policy_file.c', 'jail/sockets.c', 'jail/supervisor.c',
    'jail/command.c', 'jail/learn.c', 'jail/lesson.c', 'jail/limits.c', 'jail/project.c',
    'jail/terminal.c', 'jail/view.c', 'jail/names.c', 'jail/netlink.c', 'jail/orders.c', 'jail/udp.c', 'jail/workers.c')
  jail_filters = custom_target('filters.c', output: 'filters.c', capture: true,
    command: [executable('make-filter', 'jail/make_filter.c', c_args: '-D_GNU_SOURCE', native: true,
      include_directories: root_include, dependencies: seccomp), cpu])
  executable('jail-init', jail_filters, 'jail/init.c', 'jail/channel.c', 'jail/landlock.c',
    'children.c', '../common/sys/text.c',
    c_args: [hardening, '-fPIE'],
    link_args: '-static-pie',
    include_directories: root_include,
    install: true,
    install_dir: private_libdir)
else
  hardshim_sources += files('jail/absent.c')
endif

hardshim = executable('hardshim', hardshim_sources,
  c_args: hardshim_args + hardening,
  include_directories: [root_include, public_include],
  dependencies: hardshim_dependencies,
  pie: true,
  install: true)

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
