# The linker warns about each of these functions, and calling them is the point.
unsafe_on_purpose = cc.get_supported_link_arguments('-Wl,--no-fatal-warnings', '-Wl,--no-warnings')

foreach name : ['mktemp_then_open', 'tempnam_then_open', 'tmpnam_then_fopen', 'tmpnam_r_then_fopen']
  executable(name, name + '.c', link_args: unsafe_on_purpose)
endforeach

executable('mkstemp_then_write', 'mkstemp_then_write.c')
executable('puppet', 'puppet.c', link_args: unsafe_on_purpose)
executable('every_probe', 'every_probe.c',
  c_args: '-U_FILE_OFFSET_BITS',
  include_directories: root_include)

# The loader ignores $ORIGIN in a set-id program.
executable('sleep_detector', 'sleep_detector.c',
  link_with: libmktemp_doctored,
  link_args: unsafe_on_purpose,
  build_rpath: build_root / 'libmktemp-doctored')
