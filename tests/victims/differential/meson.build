# The guard must find the program's clock_gettime.
executable(
  'differential',
  ['calls.c', 'generate.c', 'main.c', 'model.c', 'names.c', 'perform.c', 'tree.c'],
  export_dynamic: true,
)
