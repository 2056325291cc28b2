#!/bin/sh
# A checkout probes and creates the same few names in every directory.
set -eu
export CVSROOT="$PWD/repository"
cvs -Q init
for directory in import import/a import/a/b import/c import/d; do
    mkdir "$directory"
    seq 10 >"$directory/foo"
done
(cd import && cvs -Q import -m first module vendor start)
cvs -Q checkout -d one module
cvs -Q checkout -d two module
(cd one && sed -i 's/^1$/one/' a/foo c/foo && cvs -Q commit -m edit)
(cd two && echo 11 >>a/foo && cvs -Q update >/dev/null && cvs -Q tag merged)
cat two/a/foo two/c/foo
