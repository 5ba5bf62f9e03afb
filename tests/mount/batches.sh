# shellcheck shell=bash disable=SC2016
# Sweeps, batches/, and the limits on what runs at once.
. tests/lib.sh

progress() { sed -n "s/^$2 //p" "$Q/batches/$1/progress"; }
runs() { [ "$(progress "$1" running)" = "$2" ]; }

test_sweep_keeps_to_a_limit_that_is_edited_and_stored() {
    mount_tree
    put "$Q/run" 'Array=1,3,7-15:4%2 Name=s RequestMemory=50M Out=out.$JOBFS_TASK gate go'
    assert_eq "$(ls "$Q/batches") $(progress s total) $(progress s running)" "s 5 2"
    assert_has "$Q/jobs/1.4/why" 'limit on the running jobs of batches/s is 2 \(MaxRunning\)'
    assert_has "$Q/queue" 'not yet: MaxRunning'
    assert_refused EINVAL "$Q/batches/s/MaxRunning" -1
    put "$Q/batches/s/MaxRunning" 3
    eventually runs s 3
    jobfs unmount "$Q"
    mount_tree
    assert_reads "$Q/batches/s/MaxRunning" 3
    assert_eq "$(progress s running) $(progress s idle)" "3 2"
    open_gate go
    assert_eq "$(sort -u "$Q/wait/s")" completed
    assert_eq "$(echo out.*)" "out.1 out.11 out.15 out.3 out.7"
    assert_eq "$(progress s seconds_left)" 0
}

test_a_limit_set_later_holds_back_no_other_job() {
    mount_tree
    put "$Q/ctl" pause
    printf 'JobBatchName=a RequestMemory=50M gate go\n%.0s' 1 2 3 >"$Q/run"
    put "$Q/run" 'RequestMemory=50M true'
    put "$Q/batches/a/MaxRunning" 1
    put "$Q/ctl" resume
    assert_ends 4.0 completed
    assert_eq "$(progress a running)" 1
}

test_summary_has_jobs_that_left_and_failures_are_rerun() {
    mount_tree
    put "$Q/run" 'Array=1-4 [ $JOBFS_TASK != 3 ] || [ -e mended ] || exit 7'
    cat "$Q/wait/1" >/dev/null
    rm -r "$Q/jobs/1.0"
    jobfs unmount "$Q"
    mount_tree
    assert_eq "$(cut -f 2,3,7 "$Q/batches/1/summary" | xargs)" \
        "task state exit 1 completed 0 2 completed 0 3 failed 7 4 completed 0"
    assert_eq "$(progress 1 completed) $(progress 1 left_queue)" "3 1"
    touch mended
    assert_refused EINVAL "$Q/batches/1/ctl" 'remove 3'
    put "$Q/batches/1/ctl" 'rerun failed'
    assert_eq "$(sort -u "$Q/wait/1")" completed
    assert_eq "$(cat "$Q"/jobs/1.[123]/NumJobStarts | xargs)" "1 2 1"
    rm -r "$Q"/jobs/1.*
    assert_eq "$(ls "$Q/batches")" ""
}

test_odd_names_are_directories_and_selectors() {
    mount_tree
    put "$Q/ctl" pause
    for name in 'a/b c' .. 12 "it's"; do put "$Q/run" "JobBatchName=\"$name\" true"; done
    assert_eq "$(cd "$Q/batches" && LC_ALL=C && printf '%s|' *)" "%2E.|%312|a%2Fb c|it's|"
    put "$Q/ctl" "hold 'a/b c'"
    put "$Q/batches/it's/ctl" hold
    assert_eq "$(cat "$Q"/jobs/[1-4].0/state | xargs)" "held idle idle held"
    assert_eq "$(ls "$Q/batches/%312/jobs")" 3.0
}

test_watchers_hear_of_batches() {
    mount_tree
    inotifywait -m -e create --format %f "$Q/batches" >made 2>ready &
    at_exit kill $!
    eventually has ready established
    put "$Q/run" 'Array=1-2 Name=s gate go'
    eventually has made '^s$'
    inotifywait -m -e close_write --format %f "$Q/batches/s" >changed 2>ready2 &
    at_exit kill $!
    eventually has ready2 established
    open_gate go
    eventually has changed '^progress$'
}

test_a_large_array_is_whole_or_absent() {
    mount_tree
    put "$Q/ctl" pause
    assert_refused EINVAL "$Q/run" $'Array=9-1 true'
    printf '%s\n' 'Array=1-300 true' 'RequestMemory=4X true' >lines
    assert_fails cp lines "$Q/run"
    assert_eq "$(ls "$Q/batches")" ""
    mkdir "$Q/jobs/big"
    put "$Q/jobs/big/command" true
    put "$Q/jobs/big/Array" 1-2500
    assert_refused EFBIG "$Q/jobs/big/ctl" submit
    put "$Q/ctl" 'submit big'
    assert_eq "$(progress big idle)" 2500
    put "$Q/batches/big/ctl" 'remove where ArrayTask > 500'
    assert_eq "$(progress big idle)" 500
}

test_htcondors_limits() {
    mount_tree
    put "$Q/concurrency/DB" 3
    printf '%s\n' 'shell = gate go' 'getenv = true' 'request_memory = 50' 'concurrency_limits = db:2' 'queue 2' >a.sub
    printf '%s\n' 'shell = gate go' 'getenv = true' 'request_memory = 50' 'max_materialize = 1' 'queue 3' >b.sub
    jobfs submit a.sub
    jobfs submit b.sub
    assert_eq "$(progress 1 running) $(progress 2 running)" "1 1"
    assert_has "$Q/jobs/1.1/why" 'limit on the use of db is 3 \(ConcurrencyLimits\), with 2 in use'
    assert_has "$Q/limits" $'^2\t3\tthe use of db$'
    assert_refused EINVAL "$Q/run" 'ConcurrencyLimits=db:x true'
    put "$Q/run" 'ConcurrencyLimits=db:9 true'
    assert_has "$Q/last/why" 'will never start'
    rm "$Q/concurrency/db"
    open_gate go
    assert_eq "$(sort -u "$Q/wait/all")" completed
}

test_run_makes_an_array_and_wait_takes_its_name() {
    mount_tree
    assert_eq "$(jobfs run --array 4-6%1 --at now -n s sh -c 'echo $JOBFS_TASK >>seen')" 1
    assert_eq "$(jobfs wait s) $(xargs <seen)" "3 completed 4 5 6"
    mkdir "$Q/jobs/d"
    put "$Q/jobs/d/command" true
    put "$Q/jobs/d/Array" 1-2
    put "$Q/jobs/d/ctl" hold
    assert_eq "$(progress d held)" 2
    put "$Q/ctl" 'drain new disks'
    jobfs top >frame
    assert_has frame 'paused.*new disks'
}
