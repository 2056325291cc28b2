#!/bin/sh
set -eu
export GIT_AUTHOR_NAME=test GIT_AUTHOR_EMAIL=test@example.org GIT_AUTHOR_DATE='1000000000 +0000'
export GIT_COMMITTER_NAME=test GIT_COMMITTER_EMAIL=test@example.org
export GIT_COMMITTER_DATE="$GIT_AUTHOR_DATE" GIT_CONFIG_NOSYSTEM=1

git init -q -b main origin
cd origin
mkdir src
seq 20 >src/numbers
ln -s src/numbers link
git add . && git commit -qm first
git checkout -qb side
rm link && echo plain >./link
sed -i 's/^2$/two/' src/numbers
git commit -qam side
git checkout -q main
echo 21 >>src/numbers
git stash -q && git stash pop -q
git commit -qam main
git rebase -q main side
git checkout -q main
git merge -q --no-ff -m merge side
git gc -q
cd ..
git clone -q origin copy
git -C copy fsck
git -C copy log --format='%H %s'
cat copy/link copy/src/numbers
