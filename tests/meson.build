# Both are part of libc from glibc 2.34.
libdl = cc.find_library('dl')
libutil = cc.find_library('util')

subdir('victims')
if not meson.is_cross_build()
  subdir('sanitizers')
  subdir('unit')
  subdir('fuzz')
endif
