subdir('victims')
if not meson.is_cross_build()
  subdir('sanitizers')
  subdir('unit')
  subdir('fuzz')
endif
