hardshim_sources += files(
  'changes.c', 'children.c', 'cli.c', 'config_hooks.c', 'event_line.c', 'files.c', 'input.c',
  'json.c', 'own_file.c', 'path.c', 'safe_path.c', 'suggest.c', 'suggest_glob.c', 'suggest_risk.c')
