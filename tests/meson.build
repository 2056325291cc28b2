subdir('victims')
if not meson.is_cross_build()
  subdir('unit')
  subdir('fuzz')
endif
