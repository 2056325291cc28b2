hardshim_sources += files(
  'confinement.c', 'filter.c', 'main.c', 'overrides.c', 'trial.c')
