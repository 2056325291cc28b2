hardshim_sources += files(
  'advice.c', 'baseline.c', 'call.c', 'decoy.c', 'describe.c', 'finding.c', 'given.c', 'history.c',
  'judge.c', 'main.c', 'place.c', 'replay.c', 'report.c', 'runner.c', 'sarif.c', 'site.c',
  'source.c', 'table.c')
