hardshim_sources += txn_engine_sources + files(
  'answer.c', 'dialogue.c', 'keeper.c', 'main.c', 'saved.c', 'view.c')
