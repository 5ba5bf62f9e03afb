#!/bin/bash
# run.sh: runs the Snakefile beside it, whose requests are all four times too small, on a tree of
# 800 MiB. Four jobs start at once, and turn out to need 1,600.
#
# It needs jobfs and Snakemake 7 in PATH, and a way to park jobs: swap and cgroups, or root and criu.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
bin=$(dirname "$(realpath "$(command -v jobfs)")")
top=$(mktemp -d "${TMPDIR:-/var/tmp}/jobfs-snakemake.XXXXXX")
export JOBFS=$top/q PATH=$bin/slurm:$bin/../lib/jobfs/slurm:$PATH USER=${USER:-$(id -un)}

clean_up() {
    cd /
    if [ -e "$JOBFS/ctl" ]; then
        echo 'remove all' >"$JOBFS/ctl"
        cat "$JOBFS/wait/all" >/dev/null
        jobfs unmount "$JOBFS"
    fi
    rm -rf --one-file-system "$top"
}
trap clean_up EXIT

cd "$top"
mkdir q
jobfs mount q --state state --cpus 4 --memory 800M
snakemake --snakefile "$here/Snakefile" --slurm --jobs 4 --max-status-checks-per-second 1

jobfs report
grep '^parking' q/status
echo "$(find q/jobs/ -mindepth 1 -maxdepth 1 | wc -l) tasks started $(wc -l <starts.log) times, in" \
    "$(cat q/jobs/*/NumJobStarts | awk '{sum += $1} END {print sum}') runs of jobs." \
    "Jobs were parked $(cat q/jobs/*/log | grep -c ' parked$' || true) times."
