seccomp = dependency('libseccomp', version: '>= 2.5.2', native: true, required: get_option('jail'))
has_jail = seccomp.found() and jail_has_headers
if has_jail
  hardshim_sources += files(
    'main.c', 'init/channel.c',
    'git/files.c', 'git/new_repositories.c', 'git/project.c',
    'launch/bubblewrap.c', 'launch/control.c', 'launch/kernel.c', 'launch/shared_terminal.c',
    'launch/stdin.c', 'launch/terminal.c',
    'learn/lines.c', 'learn/propose.c', 'learn/record.c', 'learn/risks.c',
    'mounts/etc_files.c', 'mounts/plan.c', 'mounts/root.c', 'mounts/scan.c', 'mounts/watcher.c',
    'policy/address.c', 'policy/command.c', 'policy/options.c', 'policy/paths.c',
    'policy/policy_file.c', 'policy/view.c',
    'supervisor/accept.c', 'supervisor/chmod.c', 'supervisor/connect.c', 'supervisor/interrupt.c',
    'supervisor/listen.c', 'supervisor/log.c', 'supervisor/loop.c', 'supervisor/netlink.c',
    'supervisor/request.c', 'supervisor/sockets.c', 'supervisor/udp.c')
  jail_filters = custom_target('filters.c', output: 'filters.c', capture: true,
    command: [executable('make-filter', 'init/make_filter.c', c_args: '-D_GNU_SOURCE', native: true,
      include_directories: root_include, dependencies: seccomp), cpu])
  jail_init_sources = [jail_filters] + files(
    'init/main.c', 'init/channel.c', 'init/discarded.c', 'init/landlock.c', '../util/children.c',
    '../../common/sys/text.c')
else
  hardshim_sources += files('absent.c')
endif
