foreach name : ['access_then_open', 'bystanders', 'race_loop']
  executable(name, name + '.c', dependencies: dependency('threads'),
    include_directories: root_include)
endforeach
