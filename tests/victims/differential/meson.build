# The guard must find the program's clock_gettime.
executable(
  'differential',
  ['accounts.c', 'calls.c', 'generate.c', 'journey.c', 'links.c', 'looks.c', 'main.c', 'misses.c', 'model.c',
   'names.c', 'perform.c', 'print.c', 'tree.c'],
  dependencies: libdl,
  export_dynamic: true,
)
