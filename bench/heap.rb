# heap.rb COUNT SIZE: forks COUNT times with SIZE bytes of touched heap, and prints the nanoseconds
# for each. With SIDE=reading, each child reads that heap once.
count, size = ARGV.map(&:to_i)
reading = ENV["SIDE"] == "reading"
heap = "\1".b * size
heap.valid_encoding? # Ruby remembers the answer, which leaves only memchr for index to do.

def now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)

start = now
count.times do
  Process.wait(fork { exit!(reading && heap.index("\2") ? 1 : 0) })
  abort "a child failed: #{$?}" unless $?.success?
end
puts (now - start) / count
