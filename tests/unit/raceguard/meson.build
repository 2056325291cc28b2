test('raceguard/name', executable('test_name', 'test_name.c',
  link_with: raceguard_cache,
  dependencies: [common, criterion]))
