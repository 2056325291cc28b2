hardshim_sources += raceguard_walk + files('main.c', 'report.c', 'unfair.c')
