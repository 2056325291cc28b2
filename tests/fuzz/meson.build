sanitizers = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all']

# The code under test is compiled again, so that the sanitizers see into it.
fuzzers = {
  'escaper': ['text'],
  'parser': ['config_keys', 'config_reader', 'text'],
  'walk': ['inode', 'path', 'scratch', 'text', 'walk'],
}
foreach name, parts : fuzzers
  sources = [name + '.c', 'fuzz.c']
  foreach part : parts
    sources += '../../common/' + part + '.c'
  endforeach
  executable(name, sources, dependencies: common,
    c_args: sanitizers, link_args: sanitizers)
endforeach
