foreach name : ['escaper', 'parser', 'walk']
  executable(name, name + '.c', 'fuzz.c', dependencies: common_sanitized)
endforeach
