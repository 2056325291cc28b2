sanitizer_flags = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all']
sanitizers = declare_dependency(sources: 'options.c',
  compile_args: sanitizer_flags, link_args: sanitizer_flags)

# Code under test is compiled again, so that the sanitizers see into it.
common_sanitized = declare_dependency(
  link_with: static_library('common-sanitized', common_sources,
    c_args: sanitizer_flags + ['-U_FILE_OFFSET_BITS'],
    include_directories: root_include),
  include_directories: root_include,
  dependencies: sanitizers)
