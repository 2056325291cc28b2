executable('races', 'races.c', dependencies: dependency('threads'))
if cpu == 'x86_64'
  executable('other_abi', 'other_abi.c')
endif
