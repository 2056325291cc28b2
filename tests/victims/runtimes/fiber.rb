# Ruby's fibers, which have stacks of their own.
require_relative 'fork_if'

fiber = Fiber.new do
  [1].each { Fiber.yield }
  fork_if 'inside'
  puts 'returned'
end
fiber.resume
fork_if 'beside'
fiber.resume
