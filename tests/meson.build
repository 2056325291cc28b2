subdir('unit')
subdir('victims')
