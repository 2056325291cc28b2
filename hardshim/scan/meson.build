hardshim_sources += raceguard_trail + files(
  'main.c', 'unfair.c')
