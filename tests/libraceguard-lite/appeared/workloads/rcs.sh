#!/bin/sh
set -eu
mkdir RCS
seq 10 >file
ci -q -l -t-numbers -mfirst file
sed -i 's/^1$/one/' file
ci -q -l -msecond file
echo 11 >>file
ci -q -u -mthird file
rcsdiff -q -r1.1 -r1.3 file || echo "rcsdiff: $?"
co -q -f -r1.1 file
rcsmerge -q -p -r1.2 -r1.3 file
