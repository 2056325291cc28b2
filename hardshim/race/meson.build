hardshim_sources += files(
  'advice.c', 'backup.c', 'baseline.c', 'call.c', 'decoy.c', 'describe.c', 'finding.c', 'folders.c',
  'history.c', 'inputs.c', 'main.c', 'name.c', 'privileged_read.c', 'readable.c', 'replay.c',
  'report.c', 'rules.c', 'runner.c', 'sarif.c', 'site.c', 'source.c', 'table.c', 'target.c',
  'unwatched.c')
