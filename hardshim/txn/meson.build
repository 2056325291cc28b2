hardshim_sources += txn_engine_sources + files(
  'answer.c', 'background.c', 'groups.c', 'main.c', 'output.c', 'saved.c', 'supervisor.c', 'view.c')
