hardshim_sources += files('main.c')
