subdir('raceguard')
subdir('raf')
subdir('tempfile')
