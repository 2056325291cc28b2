hardshim_sources += files(
  'backup.c', 'baseline.c', 'call.c', 'decoy.c', 'describe.c', 'finding.c', 'folders.c',
  'history.c', 'inputs.c', 'main.c', 'name.c', 'readable.c', 'replay.c', 'report.c', 'resolve.c',
  'rules.c', 'runner.c', 'sarif.c', 'site.c', 'source.c', 'unwatched.c')
