subdir('unit')
subdir('victims')
subdir('fuzz')
