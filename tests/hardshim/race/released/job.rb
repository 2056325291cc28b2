File.write("tmp/marker.#{$$}", "x")
system("touch", "tmp/child.#{$$}")
