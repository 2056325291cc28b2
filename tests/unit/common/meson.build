foreach name : ['glob', 'text']
  test('common/' + name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: unit))
endforeach
