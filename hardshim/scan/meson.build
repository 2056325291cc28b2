hardshim_sources += raceguard_trail + files(
  'main.c', 'report.c', 'search.c', 'unfair.c')
