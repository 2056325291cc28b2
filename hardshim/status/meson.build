hardshim_sources += files(
  'all.c', 'canary.c', 'cgroup.c', 'config.c', 'judge.c', 'loader.c', 'machine.c', 'main.c', 'memory.c',
  'process.c', 'processes.c', 'program_file.c', 'report.c', 'set_id.c', 'settings.c')
hardshim_sources += files('arch' / cpu + '.c')
if cpu != 'aarch64'
  hardshim_sources += files('arch/control_block.c')
endif
