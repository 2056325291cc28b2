test('raceguard/name',
  executable('test_name', 'test_name.c', '../../../libraceguard-lite/name.c',
    '../../../libraceguard-lite/readable.c', dependencies: unit))
