foreach name : ['other_abi', 'races']
  executable(name, name + '.c', dependencies: dependency('threads'))
endforeach
