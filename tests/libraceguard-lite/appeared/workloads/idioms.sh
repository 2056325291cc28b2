#!/bin/sh
# Each line probes a name, lets a child or the shell make it, and then writes to it.
set -eu
echo source >source

[ -e touched ] || touch touched
[ -f copied ] || cp source copied
[ -f installed ] || install -m 644 source installed
[ -f moved ] || { echo draft >draft && mv draft moved; }
[ -f teed ] || echo tee | tee teed
[ -f subshell ] || (echo subshell >subshell)
[ -f background ] || { echo background >background & wait; }
[ -f script ] || sh -c 'echo script >script'
[ -f sorted ] || sort -o sorted source
[ -f edited ] || { cp source edited && sed -i s/source/edited/ edited; }
[ -f unpacked ] || { gzip <source >unpacked.gz && gunzip unpacked.gz; }
[ -f renamed ] || mv "$(mktemp ./XXXXXX)" renamed
[ -f exclusive ] || (set -C && : >exclusive)
[ -d directory ] || mkdir -p directory/below
[ -e directory/file ] || : >directory/file
for name in touched copied installed moved teed subshell background script sorted edited \
    unpacked renamed exclusive directory/file; do
    echo again >>"$name"
    cat "$name"
done

[ -p pipe ] || mkfifo pipe
cat pipe &
echo through >pipe
wait

for round in 1 2 3; do
    [ ! -e log ] || mv log "log.$round"
    [ -e log ] || touch log
    echo "$round" >>log
done

mkdir -m 755 own
[ -e own/current ] || ln -s ../source own/current
[ -e own/hard ] || ln source own/hard
echo symlink >>own/current
echo hard link >>own/hard

cat - source log <<END
here document
END
