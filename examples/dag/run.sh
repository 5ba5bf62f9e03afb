#!/bin/bash
# run.sh TREE: runs work.dag in a new folder, dag-example. One node outgrows its memory request, so
# the DAG stops and says so; after set_memory it finishes.
set -eu
JOBFS=$(realpath "$1")
export JOBFS
here=$(dirname "$(realpath "$0")")
# set_memory is in one of these: the first in a checkout, the second once jobfs is installed.
PATH=$PATH:${BUILD:-$here/../../build}/compat:$here/../../../../../lib/jobfs/compat

mkdir dag-example
cp -r "$here/work.dag" "$here/sort" dag-example
cd dag-example

exec 3<>"$JOBFS/dag"
echo work.dag >&3
read -r dag <&3
cat "$JOBFS/wait/$dag" "$JOBFS/jobs/$dag/why"

set_memory 500 "$(cat "$JOBFS/jobs/$dag/nodes/sort/ClusterId")"
cat "$JOBFS/wait/$dag" count.txt
