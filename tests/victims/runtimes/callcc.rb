# Ruby's continuations, which are copies of the C stack.
$VERBOSE = nil # the library warns that it is obsolete
require 'continuation'
require_relative 'fork_if'

continuation = nil
[1].each { continuation = callcc { |here| here } }
if continuation
  fork_if 'beside'
  continuation.call(nil)
end
puts 'returned'
