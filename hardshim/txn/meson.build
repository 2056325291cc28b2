hardshim_sources += txn_engine_sources + files(
  'answer.c', 'main.c', 'output.c', 'saved.c', 'supervisor.c', 'view.c')
