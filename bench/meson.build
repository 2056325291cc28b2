foreach name : ['empty', 'empty2']
  shared_library(name, 'empty.c')
endforeach
shared_library('paper', 'paper.c', c_args: '-fno-stack-protector', dependencies: libdl)
executable('micro', 'micro.c', dependencies: [dependency('threads'), libdl])
executable('sockets', 'sockets.c')
executable('lfs', 'lfs.c')
