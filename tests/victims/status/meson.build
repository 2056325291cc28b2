executable('idle', 'idle.c', c_args: '-fstack-protector-all', dependencies: dependency('threads'))
executable('i386', 'i386.S', c_args: '-m32', link_args: ['-m32', '-static', '-nostdlib'])
