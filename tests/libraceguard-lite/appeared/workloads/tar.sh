#!/bin/sh
set -eu
mkdir -p tree/a/b out
seq 100 >tree/a/file
ln tree/a/file tree/a/b/hard
ln -s ../file tree/a/b/relative
ln -s /nonexistent tree/dangling
mkfifo tree/fifo
tar -czf tree.tgz tree
tar -xzf tree.tgz -C out
tar -xzf tree.tgz -C out
tar -xzf tree.tgz -C out --overwrite
tar -dzf tree.tgz -C out
tar -cf full.tar -g snapshot tree
echo more >tree/new
tar -cf next.tar -g snapshot tree
tar -rf full.tar tree/new
tar -tf full.tar | sort
cksum out/tree/a/b/relative
