hardshim_sources += files(
  'advice.c', 'event_line.c', 'formats.c', 'journal.c', 'lost.c', 'main.c', 'report.c', 'source.c',
  'stamp.c', 'summary.c')
