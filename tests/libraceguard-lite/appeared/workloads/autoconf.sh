#!/bin/sh
# Configures, builds in parallel and installs a small package. Usage: autoconf.sh SOURCE
set -eu
"$1/configure" --prefix=/usr --cache-file=config.cache
make -s -j4 >/dev/null
make -s install DESTDIR="$PWD/stage" >/dev/null
stage/usr/bin/sum
grep '^#define' config.h
make -s distclean >/dev/null
