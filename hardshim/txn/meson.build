hardshim_sources += txn_engine_sources + files(
  'answer.c', 'background.c', 'dialogue.c', 'groups.c', 'keeper.c', 'main.c', 'saved.c', 'view.c')
