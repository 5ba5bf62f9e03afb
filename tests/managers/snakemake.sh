# shellcheck shell=bash
. tests/managers-lib.sh

test_slurm() {
    use_manager_as_user snakemake
    workflow_with_scancel stuck 'SBATCH_ACCOUNT=lab snakemake --slurm --jobs 4 --keep-going \
        --max-status-checks-per-second 1 --default-resources slurm_account=lab runtime=10 mem_mb=200'
    assert_reads total.txt $'a\nb'
    assert_has log "SLURM status is: 'FAILED'"
    assert_has log "SLURM status is: 'CANCELLED"
    assert_outcomes 'count COMPLETED 2' 'total COMPLETED 1' 'broken FAILED 1' 'stuck CANCELLED 1'
    assert_learned count 700
}

test_cluster() {
    use_manager snakemake
    workflow 'snakemake --cluster "sbatch --mem {resources.mem_mb}" --jobs 1 a.count'
    assert_outcomes 'count COMPLETED 1'
    assert_learned count 700
}

test_the_example_runs_no_task_twice() {
    need_manager snakemake
    need_root
    PATH=${CRIU_FOLDER:+$CRIU_FOLDER:}$PREFIX/bin:$PATH
    criu check >/dev/null 2>&1 || skip "needs a criu that works: see scripts/install-criu"
    JOBFS_PARKING=criu TMPDIR=$WORK "$ROOT/examples/snakemake/run.sh" >"$SCRATCH/shown" 2>&1 ||
        fail "$(tail -n 40 "$SCRATCH/shown")"
    assert_has "$SCRATCH/shown" '^5 tasks started 5 times, in 5 runs of jobs\. Jobs were parked [1-9]'
    assert_eq "$(ls)" ''
}
