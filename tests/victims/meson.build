subdir('common')
subdir('raceguard')
subdir('raf')
subdir('tempfile')
