hardshim_sources += files(
  'apparmor.c', 'auditd.c', 'config.c', 'guard_calls.c', 'i386.c', 'libraries.c',
  'preload.c', 'proc.c', 'program.c', 'system_mode.c', 'tree.c',
  'systemd/drop_in.c', 'systemd/environment.c', 'systemd/service.c',
  'systemd/syntax.c', 'systemd/systemctl.c',
  'wrapped/patch.c', 'wrapped/record.c',
  'wrapped/search.c', 'wrapped/target.c')

# Not where AppArmor would read it: installing enables nothing.
abstraction_dir = get_option('prefix') / get_option('datadir') / 'doc/hardshim'
configure_file(input: 'apparmor-abstraction.in', output: 'apparmor-abstraction',
  configuration: {'libdir': get_option('prefix') / get_option('libdir')},
  install_dir: abstraction_dir)
