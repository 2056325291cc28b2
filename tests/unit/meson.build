criterion = dependency('criterion')
unit = [common_sanitized, criterion]

executable('test_faulty', 'test_faulty.c', dependencies: [sanitizers, criterion])

subdir('common')
subdir('raceguard')
subdir('raf')
subdir('txn')
