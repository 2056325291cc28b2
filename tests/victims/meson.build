subdir('foreign_link')
subdir('hazards')
subdir('raceguard')
subdir('raf')
if get_option('command')
  subdir('status')
endif
subdir('swap')
subdir('tempfile')
