# Every function checks a canary, and no call gives up its frame early.
guarded = ['-fstack-protector-all', '-fno-optimize-sibling-calls', '-U_FORTIFY_SOURCE']
threads = dependency('threads')

executable('scenario', 'scenario.c', 'conditions.c', 'places.c', 'ways.c',
  c_args: guarded, dependencies: threads, build_rpath: '$ORIGIN')
foreach name : ['family', 'filtered', 'interrupt', 'overflow_server', 'sharing', 'strict']
  executable(name, name + '.c', c_args: guarded, dependencies: threads)
endforeach
executable('linked', 'linked.c',
  c_args: guarded, dependencies: threads, include_directories: public_include, link_with: libraf)

shared_library('raf-early', 'early.c', c_args: guarded, dependencies: threads)
shared_library('raf-module', 'module.c', c_args: guarded)
