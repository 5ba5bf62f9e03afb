# shellcheck shell=bash
# What a job finds on a node of Slurm, and what is measured there.
# shellcheck source=tests/pool-lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../pool-lib.sh"

test_the_nodes_variables_count() {
    mount_pool
    HOSTNAME=login TMPDIR=$WORK jobfs run -n env -- env >/dev/null
    printf '%s\n' 'executable = /usr/bin/env' "environment = TMPDIR=$WORK" queue >"$Q/submit"
    assert_ends env completed
    assert_eq "$(grep -E '^(HOSTNAME|TMPDIR|SLURM_SUBMIT_DIR)=' "$Q/jobs/env/stdout" | sort)" \
        "HOSTNAME=$(cat "$Q/jobs/env/LastRemoteHost")"$'\n'"SLURM_SUBMIT_DIR=$WORK"$'\nTMPDIR=/tmp'
    assert_ends 2.0 completed
    assert_has "$Q/jobs/2.0/stdout" "^TMPDIR=$WORK\$"
}

test_the_warning_before_the_time_limit_arrives() {
    mount_pool
    submit "Name=a +TimeLimit=5 +SbatchOptions=--signal=B:INT@50 trap 'exit 5' INT; touch ready; gate never & wait" >/dev/null
    eventually test -e ready
    # What Slurm does at its next look at the limits, up to 30 s from now.
    scancel --batch --signal=URG "$(engine_id a)"
    assert_ends a failed
    assert_reads "$Q/jobs/a/ExitCode" 5
}

test_steps_are_measured_or_said_not_to_be() {
    mount_pool
    printf '%s\n' 'Name=long RequestMemory=500 srun hog -g long 200' \
        'Name=short RequestMemory=500 srun true' >"$Q/run"
    eventually has "$Q/jobs/long/MemoryUsage" '^2[0-2][0-9]$'
    open_gate long
    assert_ends long completed
    assert_between "$(cat "$Q/jobs/long/SuggestedMemory")" 220 400
    assert_ends short completed
    assert_reads "$Q/jobs/short/MemoryUsage" undefined
    assert_has "$Q/jobs/short/why" 'memory use is not known'
}

test_cpu_time_shows_during_a_run() {
    mount_pool
    submit 'Name=a perl -e "1 while (times)[0] < 0.3"; gate never' >/dev/null
    eventually has "$Q/jobs/a/RemoteUserCpu" '^0\.[2-9]'
}

test_names_begin_with_the_jobs_own() {
    mount_pool
    printf '%s\n' "Name=align $PARKED true" "Name=sort $PARKED true" "$PARKED xz -9 a" >"$Q/run"
    local job
    for job in align sort 3.0; do engine_id $job >/dev/null; done
    assert_eq "$(for job in align sort 3.0; do
        squeue --noheader --jobs "$(engine_id $job)" --format %j
    done | cut -d. -f1)" $'align\nsort\nxz'
}

test_memory_is_asked_for_as_the_site_wants() {
    mount_pool 'memory_option = "mem-per-cpu";'
    submit "Name=a RequestCpus=2 RequestMemory=101 $PARKED true" >/dev/null
    scontrol show job "$(engine_id a)" >shown
    assert_has shown 'MinMemoryCPU=51M'
}

test_a_passing_error_holds_nothing() {
    count_calls sbatch "[ \$(wc -l <'$SCRATCH/sbatch.calls') -gt 2 ] ||
        { echo 'sbatch: error: the site filter is restarting' >&2; exit 1; }"
    mount_pool
    submit 'Name=a true' >/dev/null
    assert_ends a completed
    assert_reads "$Q/jobs/a/NumHolds" 0
}

test_a_stuck_submission_delays_nothing_else() {
    count_calls sbatch "case \$* in *stuck*) $(command -v gate) '$WORK/unstuck' ;; esac"
    mount_pool
    submit 'Name=runs gate never' >/dev/null
    await runs running
    local id
    id=$(engine_id runs)
    submit 'Name=stuck true' >/dev/null
    eventually has "$Q/status" '^pool_problem it has yet to answer a submission'
    put "$Q/jobs/runs/ctl" remove
    eventually engine_lacks "$id"
    open_gate unstuck
    assert_ends stuck completed
}

test_starts_and_good_ends_need_no_query() {
    count_calls squeue
    configure <<<'pool = { engine = "slurm"; poll_interval = 30; };'
    mount_tree
    printf '%s\n' 'Name=a true' 'Name=b After=a true' >"$Q/run"
    assert_ends b completed
    assert_between "$(calls_of squeue)" 0 1
}
