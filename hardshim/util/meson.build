hardshim_sources += files(
  'changes.c', 'children.c', 'cli.c', 'config_files.c', 'config_hooks.c', 'files.c', 'input.c',
  'json.c', 'path.c', 'safe_path.c', 'suggest.c', 'suggest_glob.c', 'suggest_risk.c')
