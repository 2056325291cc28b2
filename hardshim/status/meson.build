hardshim_sources += files(
  'all.c', 'config.c', 'inspect.c', 'judge.c', 'loader.c', 'machine.c', 'main.c', 'processes.c',
  'program_file.c', 'report.c', 'settings.c')
hardshim_sources += files('arch' / cpu + '.c')
