criterion = dependency('criterion')

subdir('common')
subdir('raceguard')
subdir('raf')
