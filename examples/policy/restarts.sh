#!/bin/sh
# Jobs that restart too often are held or removed. Give it a tree mounted with restarts.conf.
set -eu
cd "${1:?usage: restarts.sh TREE}"

cat >run <<'JOBS'
Name=flaky JobMaxRetries=100 false
Name=scrap JobMaxRetries=100 +Disposable=true false
JOBS
echo "flaky $(cat wait/flaky): $(cat jobs/flaky/HoldReason)"
echo "scrap $(cat wait/scrap): $(cat jobs/scrap/RemoveReason)"
