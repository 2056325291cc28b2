test('raf/generator',
  executable('test_generator', 'test_generator.c',
    objects: libraf.extract_objects('generator.c', 'siphash.c'),
    dependencies: [common, criterion]))

test('raf/scan',
  executable('test_scan', 'test_scan.c',
    objects: [libraf.extract_objects('proc.c'), raf_unguarded.extract_objects('pages.c', raf_arch)],
    dependencies: [common, criterion]))
