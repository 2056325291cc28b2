$stdout.sync = true

def fork_if(place)
  return if place != ARGV[0]
  child = fork
  exit!(Process.wait2(child)[1].success?) if child
  puts $$
  $stdin.gets
end
