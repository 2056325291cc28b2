docdir = get_option('datadir') / 'doc/hardshim'
install_subdir('.', install_dir: docdir, strip_directory: true,
  exclude_directories: 'man', exclude_files: 'meson.build')
install_data('../CHANGELOG.md', install_dir: docdir)

scdoc = find_program('scdoc', native: true, required: false)

foreach page : [
  'hardshim.1', 'hardshim-enable.1', 'hardshim-events.1', 'hardshim-jail.1', 'hardshim-race.1',
  'hardshim-run.1', 'hardshim-scan.1',
  'hardshim-status.1', 'hardshim-txn.1', 'hardshim-wrap.1', 'raf.3', 'txn_begin.3',
  'hardshim.conf.5', 'libmktemp-doctored.7', 'libraceguard-lite.7', 'libraf.7',
]
  if scdoc.found()
    custom_target(page, input: 'man' / page + '.scd', output: page,
      command: ['sh', '-c', 'exec "$0" <"$1"', scdoc, '@INPUT@'], capture: true,
      install: true, install_dir: get_option('mandir') / 'man' + page.split('.')[-1])
  endif
endforeach

if scdoc.found() and meson.version().version_compare('>= 0.61')
  foreach alias, page : {'disable': 'enable', 'unwrap': 'wrap'}
    install_symlink('hardshim-@0@.1'.format(alias), pointing_to: 'hardshim-@0@.1'.format(page),
      install_dir: get_option('mandir') / 'man1')
  endforeach
  foreach alias : ['raf_fork', 'raf_renew_canary']
    install_symlink(alias + '.3', pointing_to: 'raf.3', install_dir: get_option('mandir') / 'man3')
  endforeach
  foreach alias : ['txn_abort', 'txn_commit', 'txn_commit_with', 'txn_message', 'txn_undo']
    install_symlink(alias + '.3', pointing_to: 'txn_begin.3', install_dir: get_option('mandir') / 'man3')
  endforeach
endif
