# shellcheck shell=bash
# What each user of a shared tree may have running, for how long, and in what order.
# shellcheck disable=SC2016 # scripts for other shells are in single quotes
. tests/shared-lib.sh

# limits TEXT
limits() { configure <<<"machine = { cpus = 8; memory = \"2G\"; gpus = 4; }; $1"; }
running_of() { awk -v user="$1" '$3 == user && $4 == "running"' "$Q/queue" | wc -l; }

test_a_user_at_a_limit_keeps_nobody_else_waiting() {
    limits 'per_user = { running_jobs = 2; }; users = ( { name = "61002"; running_jobs = 3; } );'
    mount_shared
    for user in 61001 61002; do as $user 'yes "RequestMemory=50 sleep 60" | head -5 >$Q/run'; done
    assert_eq "$(running_of 61001) $(running_of 61002)" '2 3'
    assert_has "$Q/jobs/4.0/why" 'not yet started: .*running jobs of user 61001 is 2'
    put "$Q/jobs/1.0/ctl" remove
    await 3.0 running
    assert_eq "$(running_of 61001)" 2

    limits 'per_user = { running_jobs = 2; }; users = ( { name = [61001]; running_jobs = "unlimited"; } );'
    put "$Q/ctl" reload
    await 5.0 running
    assert_eq "$(running_of 61001) $(running_of 61002)" '4 3'
}

test_cpus_memory_and_gpus_are_counted_and_too_much_is_never() {
    limits ''
    mount_tree
    submit 'Name=a RequestCpus=2 RequestGPUs=2 RequestMemory=300 gate a' >/dev/null
    limits 'per_user = { cpus = 3; memory = 500; gpus = 2; };'
    put "$Q/ctl" reload
    for asked in Cpus=2:CPUs GPUs=1:GPUs Memory=300:memory; do
        id=$(submit "RequestMemory=50 Request${asked%:*} true")
        assert_has "$Q/jobs/$id/why" "not yet started: .*${asked#*:} of user"
    done
    for asked in RequestCpus=4 RequestGPUs=3 RequestMemory=501 RequiresWholeMachine=true; do
        id=$(submit "$asked true")
        assert_has "$Q/jobs/$id/why" 'will never start.* of user'
        assert_has "$Q/error" "^warning .*$id.*never"
    done
    assert_refused EBUSY "$Q/jobs/a/RequestMemory" 600
    assert_has "$Q/error" 'limit on the memory of user'
    assert_eq "$(status_of gpus) $(status_of gpus_claimed)" '4 2'
    assert_has "$Q/metrics" '^jobfs_gpus_claimed 2$'
    jobfs top | cat >frame
    assert_has frame '^GPUs .* 2 handed out, of 4; a has GPU 0,1$'
    open_gate a
    for id in 2.0 3.0 4.0; do assert_ends $id completed; done
}

test_a_request_that_reads_the_slot_is_no_way_round() {
    limits 'per_user = { cpus = 3; };'
    mount_tree
    submit 'gate a' >/dev/null
    id=$(submit "RequestCpus='ifThenElse(TARGET.Cpus == 7, 7, 1)' true")
    assert_reads "$Q/jobs/$id/state" idle
}

test_growth_stops_at_the_limit_and_waits_for_the_users_own_jobs() {
    limits 'per_user = { memory = 200; };'
    mount_shared
    submit 'Name=small RequestMemory=150 gate a' >/dev/null
    submit 'Name=grows RequestMemory=30 OnMemoryExceeded=grow hog -g a 90' >/dev/null
    eventually has "$Q/jobs/grows/why" 'paused.*limit on the memory of user root is 200'
    as 61001 'echo Name=other RequestMemory=50 true >$Q/run'
    assert_ends other completed
    open_gate a
    assert_ends grows completed
    assert_reads "$Q/jobs/grows/NumJobStarts" 1

    submit 'Name=huge OnMemoryExceeded=grow hog -g never 260' >/dev/null
    assert_ends huge held
    assert_has "$Q/jobs/huge/HoldReason" "200 MiB of its user's limit"
}

test_two_jobs_that_outgrow_the_limit_together_both_finish() {
    limits 'per_user = { memory = 120; };'
    mount_tree
    printf 'Name=%s RequestMemory=60 OnMemoryExceeded=grow hog 90\n' a b | cat >"$Q/run"
    assert_ends a completed
    assert_ends b completed
}

test_the_largest_run_time_cannot_be_edited_away() {
    limits 'per_user = { default_run_time = 1; max_run_time = 2; };'
    mount_tree
    printf '%s\n' 'Name=plain gate a' 'Name=sly AllowedExecuteDuration=2 gate a' \
        'Name=long AllowedJobDuration=3 true' >"$Q/run"
    put "$Q/jobs/sly/AllowedExecuteDuration" 1000
    assert_has "$Q/jobs/long/why" 'will never start.*max_run_time'
    eval "$(grep -o 'echo 2 .*' "$Q/jobs/long/why")"
    assert_ends long completed
    assert_ends plain held
    assert_has "$Q/jobs/plain/why" '1 s of default_run_time'
    assert_has "$Q/jobs/plain/why" 'echo 2 > .*AllowedExecuteDuration'
    assert_ends sly held
    assert_has "$Q/jobs/sly/why" '2 s of max_run_time'
}

test_weights_divide_the_machine_and_gpus_count() {
    limits 'users = ( { name = "61002"; weight = 3; } ); policy = { start = false; };'
    mount_shared
    for user in 61001 61002; do as $user 'yes "RequestMemory=50 sleep 60" | head -8 >$Q/run'; done
    put "$Q/slots/slot1/Start" true
    assert_eq "$(running_of 61001) $(running_of 61002)" '2 6'
    assert_eq "$(awk '$1 == 61002 {print $3, $4, $6}' "$Q/shares")" '3 6.000 6'
    put "$Q/ctl" 'remove where true'
    submit 'Name=g RequestGPUs=3 gate a' >/dev/null
    await g running
    assert_eq "$(awk '$1 == "root" {print $4, $9}' "$Q/shares")" '6.000 3'
}

test_bad_entries_are_refused_with_their_place() {
    limits ''
    mount_tree
    for bad in 'per_user = { cpus = -1; };' 'per_user = { weight = 0; };' 'users = ( { cpus = 1; } );' \
        'per_user = { default_run_time = "2h"; max_run_time = "1h"; };' 'users = { name = "a"; };' \
        'users = ( { name = "a"; }, { name = ["b", "a"]; } );' 'users = ( { name = "@lab"; } );'; do
        limits "$bad"
        assert_refused EINVAL "$Q/ctl" reload
        assert_has "$Q/error" 'conf:1: (per_user|users)'
    done
}

test_a_nested_job_has_its_callers_place_but_not_its_gpus() {
    limits 'per_user = { running_jobs = 1; cpus = 1; gpus = 1; };'
    mount_tree
    submit "Name=a RequestGPUs=1 env JOBFS=$Q jobfs run -w true" >/dev/null
    assert_ends a completed
    submit "Name=b RequestGPUs=1 env JOBFS=$Q jobfs run -w -a RequestGPUs=1 true" >/dev/null
    assert_ends b failed
    assert_has "$Q/jobs/b/stderr" "user's limit has no room"
}
