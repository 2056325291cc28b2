raf_directory = source_root / 'libraf'

test('raf/generator',
  executable('test_generator', 'test_generator.c',
    raf_directory / 'renew/generator.c',
    dependencies: unit))

test('raf/scan',
  executable('test_scan', 'test_scan.c', raf_directory / 'canary.c', raf_directory / 'scan/matches.c',
    raf_directory / 'scan/pages.c', raf_directory / 'scan/proc.c', raf_arch,
    c_args: '-fno-stack-protector',
    dependencies: unit))
