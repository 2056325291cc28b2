seccomp = dependency('libseccomp', version: '>= 2.5.2', native: true, required: get_option('jail'))
has_jail = seccomp.found() and jail_has_headers
if has_jail
  hardshim_sources += files(
    'main.c', 'accept.c', 'address.c', 'call.c', 'channel.c', 'connect.c',
    'kernel.c', 'launch.c', 'listen.c', 'log.c',
    'mounts.c', 'policy.c', 'policy_file.c', 'sockets.c', 'supervisor.c',
    'command.c', 'learn.c', 'lesson.c', 'limits.c', 'project.c',
    'terminal.c', 'view.c', 'names.c', 'netlink.c', 'orders.c', 'udp.c', 'workers.c')
  jail_filters = custom_target('filters.c', output: 'filters.c', capture: true,
    command: [executable('make-filter', 'make_filter.c', c_args: '-D_GNU_SOURCE', native: true,
      include_directories: root_include, dependencies: seccomp), cpu])
  jail_init_sources = [jail_filters] + files(
    'init.c', 'channel.c', 'landlock.c', '../util/children.c', '../../common/sys/text.c')
else
  hardshim_sources += files('absent.c')
endif
