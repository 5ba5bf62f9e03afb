# shellcheck shell=bash
# Jobs that were submitted without jobfs. Each test sees the others' too, and touches only its own.
# shellcheck disable=SC2016 # text for other shells and for condor_submit
# shellcheck source=tests/pool-lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../pool-lib.sh"

# Only the jobs of this test may be removed at its end.
mount_adopting() {
    mount_pool "adopt = true; ${1:-}"
    at_exit leave_others_alone
}

leave_others_alone() {
    echo "remove where Iwd == \"$WORK\"" >"$Q/ctl"
    jobfs unmount "$Q"
    rm -rf "$STATE"
}

# submit_bare MIB COMMAND [waits]: prints the name that it will have in the tree
submit_bare() {
    local script id
    script=$(mktemp "$WORK/script.XXXX")
    printf '#!/bin/sh\nPATH=%s\n%s\n' "$PATH" "$2" >"$script"
    chmod +x "$script"
    if [ "$POOL_ENGINE" = slurm ]; then
        id=$(sbatch --parsable --job-name 'a|b' --mem="$1" --output=out.%j ${3:+--hold} "$script")
    else
        id=$(printf '%s\n' "executable = $script" "request_memory = $1" 'output = out.$(Cluster)' \
            'should_transfer_files = NO' "hold = $([ -n "${3:-}" ] && echo true || echo false)" queue |
            condor_submit -terse | cut -d' ' -f1)
    fi
    eventually test -d "$Q/jobs/$POOL_ENGINE-$id"
    echo "$POOL_ENGINE-$id"
}

# engine_says JOB state|memory
engine_says() {
    case $POOL_ENGINE:$2 in
    slurm:state) squeue --noheader --states=all --jobs "${1#*-}" --format %T ;;
    slurm:memory) squeue --noheader --states=all --noconvert --jobs "${1#*-}" --format %m | tr -d M ;;
    htcondor:state) condor_q "${1#*-}" -af JobStatus | sed 's/1/PENDING/; s/2/RUNNING/; s/5/PENDING/' ;;
    htcondor:memory) condor_q "${1#*-}" -af RequestMemory ;;
    esac
}

engine_has() { [ "$(engine_says "$1" "$2")" = "$3" ]; }

test_a_job_is_followed_to_its_end_and_across_a_restart() {
    mount_adopting
    local job
    job=$(submit_bare 100 'echo x >>runs; echo hello; hog -g go 40; exit 3')
    await "$job" running
    assert_reads "$Q/jobs/$job/RequestMemory" 100
    assert_has "$Q/jobs/$job/why" 'submitted without jobfs'
    assert_refused EBUSY "$Q/jobs/$job/RequestCpus" 2
    [ "$POOL_ENGINE" != slurm ] || eventually has "$Q/jobs/$job/MemoryUsage" '^4[0-9]$'
    crash_daemon
    mount_tree
    open_gate go
    assert_ends "$job" failed
    assert_reads "$Q/jobs/$job/ExitCode" 3
    assert_has "$Q/jobs/$job/stdout" '^hello'
    assert_refused EBUSY "$Q/jobs/$job/ctl" rerun
    assert_lacks "$Q/jobs/$job/why" 'rerun|jobfs diff'
    assert_reads runs x
    assert_eq "$(grep -lxF "${job#*-}" "$Q"/jobs/*/EngineJobId | wc -l)" 1
}

test_verbs_reach_the_engine() {
    mount_adopting
    local job
    job=$(submit_bare 50 'trap "touch heard" USR1; touch ready; gate never; gate never' waits)
    await "$job" held
    assert_fails rmdir "$Q/jobs/$job"
    assert_has "$Q/error" 'the pool still has it'
    put "$Q/jobs/$job/RequestMemory" 70
    put "$Q/jobs/$job/ctl" release
    await "$job" running
    assert_eq "$(engine_says "$job" memory)" 70
    eventually test -e ready
    if [ "$POOL_ENGINE" = slurm ]; then
        put "$Q/jobs/$job/ctl" 'signal USR1'
        eventually test -e heard
    else
        assert_refused EBUSY "$Q/jobs/$job/ctl" 'signal USR1'
    fi
    put "$Q/jobs/$job/ctl" hold
    eventually engine_has "$job" state PENDING
    assert_reads "$Q/jobs/$job/state" held
    put "$Q/ctl" "remove $job"
    assert_ends "$job" removed
    jobfs unmount "$Q"
    eventually engine_lacks "${job#*-}"
    mount_tree
    rm -r "$Q/jobs/$job"
}

test_no_policy_touches_it() {
    configure <<<"policy = { system_periodic_remove = \"true\"; };
        pool = { engine = \"$POOL_ENGINE\"; poll_interval = 1; adopt = true; };"
    mount_tree
    at_exit leave_others_alone
    local job
    job=$(submit_bare 50 'gate go')
    await "$job" running
    open_gate go
    assert_ends "$job" completed
}

test_one_write_gets_a_stuck_job_running() {
    local job
    if [ "$POOL_ENGINE" = slurm ]; then
        # What Slurm's cgroups would call the first run's end.
        count_calls squeue "$(command -v squeue) \"\$@\" | sed '/${WORK//\//\\/}/s/|FAILED|/|OUT_OF_MEMORY|/'; exit"
        mount_adopting
        job=$(submit_bare 50 'gate go; [ "$SLURM_MEM_PER_NODE" -ge 300 ]')
        open_gate go
    else
        mount_adopting
        job=$(submit_bare 50 'hog -g go 150')
    fi
    await "$job" held
    assert_reads "$Q/jobs/$job/HoldReasonCode" 34
    open_gate go
    "$BUILD/compat/set_memory" 300 "$(cat "$Q/jobs/$job/ClusterId")" >/dev/null 2>warnings
    assert_reads warnings ''
    assert_ends "$job" completed
}

test_one_write_gets_an_idle_job_running_that_outgrew_its_request() {
    [ "$POOL_ENGINE" = htcondor ] || skip "Slurm matches no job by its usage"
    mount_adopting
    local job
    job=$(submit_bare 50 'hog -g go 150')
    await "$job" held
    condor_qedit "${job#*-}" Requirements 'TARGET.Memory >= RequestMemory && RequestMemory >= MemoryUsage'
    condor_release "${job#*-}"
    eventually has "$Q/jobs/$job/why" 'already used .* why no machine takes it'
    assert_reads "$Q/jobs/$job/state" idle
    open_gate go
    put "$Q/jobs/$job/RequestMemory" 300
    assert_ends "$job" completed
}

test_a_denied_order_is_taken_back() {
    local tool=condor_release job
    [ "$POOL_ENGINE" != slurm ] || tool=scontrol
    count_calls "$tool" 'case $1 in release | -constraint) echo Access/permission denied >&2; exit 1 ;; esac'
    mount_adopting
    job=$(submit_bare 50 true waits)
    await "$job" held
    put "$Q/jobs/$job/ctl" release
    eventually has "$Q/jobs/$job/why" 'denied the last order, release: .*permission denied'
    assert_reads "$Q/jobs/$job/state" held
}

test_it_is_not_run_here_by_a_mount_without_the_pool() {
    mount_adopting
    local job
    job=$(submit_bare 50 'echo x >>runs; gate go')
    await "$job" running
    jobfs unmount "$Q"
    assert_fails jobfs mount "$Q" --state "$STATE"
    assert_has "$SCRATCH/output" "follows jobs that are with the engine \"$POOL_ENGINE\""
    open_gate go
    eventually engine_lacks "${job#*-}"
    mount_tree
    assert_ends "$job" completed
    assert_reads runs x
}

test_an_order_that_crosses_with_the_end_runs_nothing_again() {
    [ "$POOL_ENGINE" = slurm ] || skip "only Slurm can requeue a job that has ended"
    count_calls scontrol "case \$1 in requeue*) $(command -v gate) '$WORK/ordered' ;; esac"
    mount_adopting
    local job
    job=$(submit_bare 50 'gate go')
    await "$job" running
    put "$Q/jobs/$job/ctl" evict
    open_gate go
    eventually engine_has "$job" state COMPLETED
    open_gate ordered
    assert_ends "$job" completed
}

test_a_held_job_stays_so_while_it_is_stopped() {
    mount_adopting
    local job
    job=$(submit_bare 50 'trap "" TERM; touch ready; gate go')
    eventually test -e ready
    await "$job" running
    put "$Q/jobs/$job/ctl" hold
    # A listing that has this one is later than the order.
    submit_bare 50 true waits >/dev/null
    open_gate go
    eventually engine_has "$job" state PENDING
    assert_reads "$Q/jobs/$job/state" held
    assert_reads "$Q/jobs/$job/NumJobStarts" 1
}

test_tasks_and_jobs_of_several_nodes() {
    [ "$POOL_ENGINE" = slurm ] || skip "HTCondor has neither"
    mount_adopting
    local plain padded wide
    plain=$(sbatch --parsable --array=7 --mem=10 --wrap 'echo plain')
    padded=$(sbatch --parsable --array=7 --mem=10 --output 'out-%3a-%%' --wrap 'echo padded')
    wide=$(sbatch --parsable --nodes=2 --mem=1500 --begin=now+1day --wrap true)
    await "slurm-$wide" idle
    assert_reads "$Q/jobs/slurm-$wide/RequestMemory" 1500
    assert_lacks "$Q/jobs/slurm-$wide/why" never
    await "slurm-${plain}_7" completed
    await "slurm-${padded}_7" completed
    assert_reads "$Q/jobs/slurm-${plain}_7/stdout" plain
    assert_reads "$Q/jobs/slurm-${padded}_7/stdout" padded
}
