raf_directory = source_root / 'libraf'

test('raf/generator',
  executable('test_generator', 'test_generator.c',
    raf_directory / 'generator.c', raf_directory / 'siphash.c',
    dependencies: unit))

test('raf/scan',
  executable('test_scan', 'test_scan.c', raf_directory / 'pages.c', raf_directory / 'proc.c', raf_arch,
    c_args: '-fno-stack-protector',
    dependencies: unit))
