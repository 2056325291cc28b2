foreach name : [
  'fopen_then_chmod', 'guessable_name', 'lstat_then_chmod', 'lstat_then_chown', 'middle_component',
  'mkstemp_then_reopen', 'rename_then_create', 'walk_and_unlink',
]
  executable(name, name + '.c')
endforeach

executable('guessable_name_static', 'guessable_name.c',
  link_args: '-static',
  override_options: 'b_sanitize=none')
shared_module('hold_bind', 'hold_bind.c', name_prefix: '', gnu_symbol_visibility: 'default')
executable('old_filter', 'old_filter.c')
