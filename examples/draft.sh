#!/bin/sh
# draft.sh TREE: builds a job one file at a time, submits it, and prints its output.
set -eu
job=$1/jobs/greet

mkdir "$job"
echo 64M >"$job/RequestMemory"
echo nightly >"$job/+Batch"
echo 'GREETING=hello' >>"$job/env"
cat >"$job/command" <<'END'
echo "$GREETING from job $JOBFS_JOB"
END
echo submit >"$job/ctl"

cat "$1/wait/greet" "$job/stdout"
rm -r "$job"
