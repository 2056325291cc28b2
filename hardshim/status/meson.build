hardshim_sources += files(
  'all.c', 'canary.c', 'config.c', 'files.c', 'machine.c', 'main.c', 'maps.c', 'memory.c',
  'modes.c', 'process.c', 'processes.c', 'program_file.c', 'report.c', 'unit.c')
hardshim_sources += files('arch' / cpu + '.c')
if cpu != 'aarch64'
  hardshim_sources += files('arch/control_block.c')
endif
