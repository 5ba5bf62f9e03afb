# shellcheck shell=bash
# jobfs in front of each engine that is installed, against the engine alone.

for engine in slurm htcondor; do
    is_wanted $engine || continue
    # A miss is in the row.
    POOL_INSTALL=no "$ROOT/bench/pool" $engine >>"$TABLE" || [ $? = 1 ]
done
