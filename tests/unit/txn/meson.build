test('txn/api',
  executable('test_api', 'test_api.c', '../../../libtxn/api.c', txn_engine_sources,
    '../../../common/sys/text.c', include_directories: public_include,
    dependencies: [unit, dependency('threads')]),
  timeout: 120)
