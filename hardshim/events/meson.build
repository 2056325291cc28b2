hardshim_sources += files(
  'advice.c', 'formats.c', 'main.c', 'report.c', 'source.c', 'stamp.c', 'summary.c')
