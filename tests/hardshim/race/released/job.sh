#!/bin/bash
echo > tmp/job.$$
cp job.sh tmp/fixed
mkdir -p tmp/cache.$$
cat tmp/settings
true
