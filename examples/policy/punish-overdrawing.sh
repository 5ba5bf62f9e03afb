#!/bin/sh
# A job that uses more than it requested loses its slot to one that is waiting. Give it a tree
# mounted with punish-overdrawing.conf.
set -eu
cd "${1:?usage: punish-overdrawing.sh TREE}"

cat >run <<'JOBS'
Name=greedy RequestMemory=32 dd if=/dev/zero bs=100M count=1 | sleep 600
Name=modest RequestMemory=32 true
JOBS
echo "modest $(cat wait/modest)"
echo "greedy $(cat wait/greedy)"
cat jobs/greedy/why
