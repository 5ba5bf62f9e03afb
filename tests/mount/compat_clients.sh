# shellcheck shell=bash disable=SC2016
# What pycondor, Parsl, Nextflow and people's scripts ask of HTCondor's commands.
. tests/compat-lib.sh

describe() { printf '%s\n' "$@" >job.sub; }

test_ids_come_before_warnings() {
    mount_tree
    describe 'executable = /bin/true' 'request_memroy = 1G' queue
    assert_exits 0 condor_submit -terse job.sub
    assert_eq "$(head -n 1 "$SCRATCH/output")" '1.0 - 1.0'
    assert_said '^WARNING: .*request_memroy'
    assert_exits 0 jobfs submit job.sub
    assert_eq "$(head -n 1 "$SCRATCH/output")" 2.0

    printf '%s\n' 'JOB A job.sub' 'JOB B job.sub' 'CONFIG my.conf' >a.dag
    assert_exits 0 condor_submit_dag a.dag
    assert_eq "$(grep -oE 'submitted to cluster 3|CONFIG|request_memroy' "$SCRATCH/output" | xargs)" \
        'submitted to cluster 3 CONFIG request_memroy'
}

test_version_agrees_with_the_submit_language() {
    assert_exits 0 condor_version
    assert_said '^\$CondorPlatform: .* \$$'
    version=$(sed -n 's/^\$CondorVersion: \([0-9.]*\) .* \$$/\1/p' "$SCRATCH/output")
    describe "if version == $version" 'executable = /bin/true' endif queue
    assert_exits 0 condor_submit -dry-run /dev/null job.sub
}

test_dry_run_needs_no_tree_and_verbose_shows_the_ads() {
    describe 'executable = /bin/echo' 'arguments = $(Process)' 'environment = A=1' 'queue 2'
    assert_prints $'Dry-Run job(s)\n2 job(s) dry-run to cluster 1.' condor_submit -dry-run ads job.sub
    assert_eq "$(grep -E '^(ProcId|Arguments|Environment)=' ads | sort -u | xargs)" \
        'Arguments=0 Arguments=1 Environment=A=1 ProcId=0 ProcId=1'
    assert_exits 0 condor_submit -dry-run - job.sub
    assert_said '^Cmd="/bin/echo"$'
    assert_rejects 'does not exist' condor_submit -dry-run - job.sub -a executable=missing

    mount_tree
    assert_exits 0 condor_submit -verbose job.sub
    assert_said '^\*\* Proc 1\.1:$'
    assert_said '^Cmd = "/bin/echo"$'
}

test_suspend_continue_vacate_and_force() {
    mount_tree
    describe "shell = gate $WORK/go" 'getenv = true' 'queue 2'
    condor_submit job.sub
    queue_held 1
    await 1.0 running
    await 1.1 running
    assert_prints 'Job 1.0 suspended' condor_suspend 1.0
    assert_reads "$Q/jobs/1.0/state" suspended
    assert_rejects 'Job 2.0 not running to be suspended' condor_suspend 2.0
    assert_prints 'All jobs in cluster 1 have been continued' condor_continue 1
    assert_reads "$Q/jobs/1.0/state" running
    assert_prints 'All jobs in cluster 1 have been vacated' condor_vacate_job 1
    eventually reads "$Q/jobs/1.0/NumJobStarts" 2
    eventually reads "$Q/jobs/1.1/NumJobStarts" 2

    assert_rejects "not in .X' state" condor_rm -forcex 1.0
    condor_rm 1.0 2.0
    assert_exits 0 condor_rm -forcex 1.0 2.0
    assert_said '^Job 2.0 removed locally'
    assert_reads "$Q/jobs/1.1/NumJobStarts" 2
    assert_rejects 'not supported' condor_hold -forcex 1.1
}

test_prio_sets_and_moves() {
    mount_tree
    queue_held 2
    queue_held 1
    condor_prio -p -3 1.1
    condor_prio +5 1
    condor_prio -1 -a
    assert_prints $'4\n1\n-1' condor_q -af JobPrio
    assert_rejects usage condor_prio 1
    assert_rejects 'whole number' condor_prio -p high 1
    assert_rejects 'No jobs match' condor_prio +1 9
}

test_no_submit_writes_a_description_that_condor_submit_takes() {
    describe "shell = gate $WORK/go" 'getenv = true' queue
    printf 'JOB %s job.sub\n' A B >"it's \$(a).dag"
    assert_rejects priority condor_submit_dag -no_submit -append priority=high "it's \$(a).dag"
    assert_exits 0 condor_submit_dag -no_submit -maxjobs 1 -maxidle 7 -batch-name flow \
        -append '+Run = "x y"' "it's \$(a).dag"
    mount_tree
    assert_prints '1.0 - 1.0' condor_submit -terse "it's \$(a).dag.condor.sub"
    assert_prints '1 7 x y' condor_q 1 -constraint 'JobUniverse == 7' \
        -af DAGMan_MaxJobs DAGMan_MaxIdle Run
    await 2.0 running
    assert_reads "$Q/jobs/2.0/JobBatchName" flow
    open_gate go
    assert_ends 1.0 completed
}
