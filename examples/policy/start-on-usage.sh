#!/bin/sh
# A job that asks for little gets the slot for small jobs only until it is seen to use more. Give
# it a tree mounted with start-on-usage.conf.
set -eu
cd "${1:?usage: start-on-usage.sh TREE}"

# It fills a buffer of 100 MiB, and runs twice.
cat >run <<'JOB'
Name=twice RequestMemory=32 OnMemoryExceeded=grow OnExitRemove='NumJobStarts == 2' dd if=/dev/zero bs=100M count=1 status=none | (sleep 1; wc -c)
JOB
echo "twice $(cat wait/twice) after using $(cat jobs/twice/MemoryUsage) MiB"
grep -o 'slot[0-9]*' jobs/twice/log | uniq | sed 's/^/it ran on /'
