subdir('foreign_link')
subdir('raceguard')
subdir('raf')
subdir('tempfile')
