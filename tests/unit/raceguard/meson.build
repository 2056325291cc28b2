test('raceguard/name',
  executable('test_name', 'test_name.c', '../../../libraceguard-lite/names/name.c', dependencies: unit))
