# shellcheck shell=bash disable=SC2016
# The bound on a job's processes, and a daemon that is short of pids or descriptors.
. tests/lib.sh

# Mounts in a new pids cgroup, CELL, beneath the test's own.
mount_in_cell() {
    need_root
    local own
    own=$(sed -n 's/^[0-9]*:pids://p' /proc/self/cgroup)
    if [ -n "$own" ]; then
        CELL=/sys/fs/cgroup/pids$own
    else
        CELL=/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)
        has "$CELL/cgroup.subtree_control" pids || skip "this cgroup hands no pids controller down"
    fi
    CELL=${CELL%/}/${SCRATCH##*/}
    mkdir "$CELL" 2>/dev/null || skip "no pids cgroup can be had here"
    at_exit remove_cell
    put "$CELL/pids.max" 200
    (echo 0 >"$CELL/cgroup.procs" && mount_tree)
}

remove_cell() {
    put "$CELL/pids.max" max
    take_down
    eventually rmdir "$CELL" 2>/dev/null
}

test_a_job_is_bounded_and_why_says_so() {
    configure <<<'policy = { max_processes = 8; };'
    mount_tree
    submit 'Name=many gate g; for i in $(seq 20); do sleep 60 & echo >>forked; done'
    eventually test -e g.reached
    has "$Q/jobs/many/limits" ^max_processes || skip "no pids controller can be had here"
    assert_has "$Q/jobs/many/limits" '^max_processes 8$'
    assert_lacks "$Q/jobs/many/why" refused
    open_gate g
    eventually has "$Q/jobs/many/why" 'refused a new process or thread at its limit of 8'
    put "$Q/ctl" 'remove where JobStatus == 2'
    timeout "$DEADLINE" cat "$Q/wait/many"
    assert_has "$Q/jobs/many/why" policy.max_processes
    assert_eq "$(wc -l <forked)" 7
}

test_the_default_bound_is_half_of_what_there_is() {
    mount_in_cell
    submit 'Name=job gate g'
    eventually test -e g.reached
    assert_has "$Q/jobs/job/limits" '^max_processes 100$'
}

# With and without an idle keeper, which is one fork further on.
test_a_shortage_of_pids_leaves_jobs_idle() {
    mount_in_cell
    assert_ends "$(submit true)" completed
    printf '%s\n' 'executable = /bin/true' 'log = events' 'hold = true' 'queue 8' >"$Q/submit"
    put "$CELL/pids.max" 1
    put "$Q/ctl" 'release 2'
    eventually has "$Q/jobs/2.7/why" 'shortage of processes'
    assert_eq "$(status_of held)" 0
    put "$CELL/pids.max" max
    for job in 2.{0..7}; do
        assert_ends "$job" completed
        assert_reads "$Q/jobs/$job/NumJobStarts" 1
    done
    assert_eq "$(grep -c '^005' events)" 8
}

test_outputs_and_orphans_wait_for_a_pid() {
    mount_in_cell
    mkfifo go
    printf '%s\n' '#!/bin/sh' "echo made >result; : >$WORK/ready; read -r word <$WORK/go" >maker
    chmod +x maker
    printf '%s\n' 'executable = maker' 'should_transfer_files = yes' queue >"$Q/submit"
    submit 'Name=orphan [ -e pid ] || { echo $PPID >keeper; echo $$ >pid; exec sleep 600; }'
    eventually test -e ready -a -s pid
    put "$CELL/pids.max" 1
    put go word
    kill -KILL "$(cat keeper)"
    submit 'Name=probe true'
    eventually has "$Q/jobs/probe/why" shortage
    assert_reads "$Q/jobs/orphan/state" running
    put "$CELL/pids.max" max
    assert_ends 1.0 completed
    assert_reads result made
    assert_ends orphan completed
    is_gone "$(cat pid)" || fail "the first run's process is left"
}

test_a_shortage_of_descriptors_leaves_jobs_idle() {
    mount_tree
    local daemon most
    daemon=$(status_of pid)
    most=$(prlimit -p "$daemon" --nofile --noheadings -o SOFT)
    put "$Q/slots/slot1/ctl" drain
    submit 'Name=job true'
    prlimit -p "$daemon" --nofile=16:
    put "$Q/slots/slot1/ctl" resume
    eventually has "$Q/jobs/job/why" shortage
    prlimit -p "$daemon" --nofile="${most// /}":
    assert_ends job completed
}

test_no_job_is_made_of_an_environment_that_could_not_be_read() {
    mount_tree
    local daemon most file
    daemon=$(status_of pid)
    most=$(prlimit -p "$daemon" --nofile --noheadings -o SOFT)
    put one.dag 'JOB a { executable = /bin/true }'
    prlimit -p "$daemon" --nofile=12:
    for file in run:true submit:$'executable = /bin/true\nqueue' dag:one.dag; do
        assert_fails put "$Q/${file%%:*}" "${file#*:}"
        assert_has "$SCRATCH/output" 'temporarily unavailable'
    done
    assert_has "$Q/error" "writer's environment just now: Too many open files"
    prlimit -p "$daemon" --nofile="${most// /}":
    assert_eq "$(ls "$Q/jobs")" ""
    assert_ends "$(submit true)" completed
}
