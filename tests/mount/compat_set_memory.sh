# shellcheck shell=bash
# set_memory.
. tests/compat-lib.sh

test_frees_a_job_held_for_memory() {
    mount_tree
    submit 'RequestMemory=20 hog -g go 60' >/dev/null
    assert_ends 1.0 held
    assert_rejects 'job 1.0 stays held: it has used' set_memory 10 1.0
    assert_reads "$Q/jobs/1.0/state" held
    open_gate go
    assert_prints 'Set RequestMemory to 200 MiB for 1 job(s).' set_memory 200 1.0
    assert_ends 1.0 completed
}

test_takes_a_job_a_cluster_or_a_user() {
    mount_tree
    queue_held 2 'request_memory = 10'
    queue_held 1 'request_memory = 10'
    submit 'RequestMemory=50 true' >/dev/null
    assert_ends 3.0 completed
    requests() { cat "$Q"/jobs/{1.0,1.1,2.0,3.0}/RequestMemory | xargs; }

    assert_exits 0 set_memory 20 1.1
    assert_said 'Job 1.1 stays held until it is released'
    assert_eq "$(requests)" '10 20 10 50'
    assert_exits 0 set_memory 30 1
    assert_eq "$(requests)" '30 30 10 50'
    assert_exits 0 set_memory 1G "$ME"
    assert_eq "$(requests)" '1024 1024 1024 50'

    assert_rejects 'no such job' set_memory 40 3.0
    assert_rejects 'no such job' set_memory 40 nobody-at-all
    assert_rejects 'usage' set_memory 40
    assert_rejects 'more than 0' set_memory 0 1
    assert_rejects 'ERROR' set_memory lots 1
    assert_rejects 'no job id' set_memory 40 ''
    assert_eq "$(requests)" '1024 1024 1024 50'
}

test_restarts_a_suspended_job_that_has_no_room() {
    mount_tree --memory 500
    submit 'RequestMemory=400 gate other' >/dev/null
    submit 'RequestMemory=20 OnMemoryExceeded=suspend hog -g go 60' >/dev/null
    assert_ends 2.0 suspended
    assert_rejects 'largest slot has only 500' set_memory 600 2
    assert_reads "$Q/jobs/2.0/state" suspended
    assert_exits 0 set_memory 200 2
    assert_said 'starts again'
    assert_reads "$Q/jobs/2.0/state" idle
    open_gate go
    open_gate other
    assert_ends 2.0 completed
}

test_restarts_a_healthy_job_only_when_told_to() {
    mount_tree --memory 500
    submit 'RequestMemory=400 gate other' >/dev/null
    submit 'RequestMemory=20 gate go' >/dev/null
    await 2.0 running
    assert_exits 0 set_memory 50 2.0
    assert_reads "$Q/jobs/2.0/MemoryProvisioned" 50
    assert_rejects 'has room for 100 MiB' set_memory 200 2.0
    assert_reads "$Q/jobs/2.0/state" running
    assert_exits 0 set_memory -restart 200 2.0
    assert_reads "$Q/jobs/2.0/state" idle
    assert_reads "$Q/jobs/2.0/RequestMemory" 200
}
