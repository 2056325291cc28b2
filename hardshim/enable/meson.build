hardshim_sources += files('confinement.c', 'main.c', 'overrides.c', 'system.c', 'trial.c', 'units.c')
