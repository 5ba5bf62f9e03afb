# shellcheck shell=bash
# shellcheck disable=SC2016 # the jobs' shells expand them
# Parking with criu: what comes back, what is refused, and what a crash leaves.
. tests/park-lib.sh

test_a_job_carries_on_after_being_parked_twice() {
    mount_parking criu
    start 'RequestDisk=1G echo $$; echo kept >$TMPDIR/note; hog -g one 64 && echo $$ &&
        hog -g two 64 && cat /proc/$$/comm $TMPDIR/note; exit 7' one
    [ -n "$(processes_of_job)" ] || fail "its processes are not found"
    park j
    assert_eq "$(processes_of_job)" ""
    assert_between "$(du -sm "$STATE/images" | cut -f 1)" 64 80
    assert_eq "$(fincore -nbo RES "$STATE"/images/1.0.*/pages-* | sort -nu | xargs)" 0
    unpark j
    open_gate one
    eventually test -e two.reached
    park j
    unpark j
    open_gate two
    assert_ends_in_first_run failed
    assert_reads "$Q/jobs/j/ExitCode" 7
    local pid
    pid=$(head -n 1 "$Q/jobs/j/stdout")
    assert_reads "$Q/jobs/j/stdout" "$pid"$'\n'"$pid"$'\nbash\nkept'
    assert_between "$(cat "$Q/jobs/j/MemoryUsage")" 64 72
}

test_a_restored_job_is_signalled_and_kept_to_its_limit() {
    mount_parking criu
    start 'trap "touch heard" USR1; until gate one; do :; done; hog 400 5' one
    park j
    unpark j
    put "$Q/jobs/j/ctl" 'signal USR1'
    eventually test -e heard
    open_gate one
    assert_ends j held
    assert_reads "$Q/jobs/j/HoldReasonCode" 34
}

test_no_call_is_cut_short() {
    mount_parking criu
    start 'perl -e "print STDERR syswrite STDOUT, q(x) x 1e6" | { head -c 1 >/dev/null; gate one; wc -c; }' one
    put "$Q/jobs/j/ctl" suspend
    park j
    unpark j
    park j
    unpark j
    open_gate one
    assert_ends_in_first_run completed
    assert_reads "$Q/jobs/j/stderr" 1000000
    assert_reads "$Q/jobs/j/stdout" 999999
}

test_a_busy_pipeline_gives_the_same_output() {
    mount_parking criu
    start 'until [ -e one.open ]; do touch one.reached;
        dd if=/dev/zero bs=8M count=1 status=none | tr "\0" x | sort | md5sum || exit; done' one
    for _ in 1 2 3; do
        park j
        unpark j
    done
    open_gate one
    assert_ends_in_first_run completed
    assert_eq "$(uniq "$Q/jobs/j/stdout")" "$(head -c 8M /dev/zero | tr '\0' x | sort | md5sum)"
}

test_another_keeper_returns_the_files() {
    mount_parking criu
    echo given >input
    printf '#!/bin/sh\necho $PPID >%s/keeper\n(cd %s && gate one)\ncp input result\n' "$WORK" "$WORK" >script
    chmod +x script
    printf '%s\n' 'executable = script' 'getenv = true' 'should_transfer_files = YES' \
        'transfer_input_files = input' queue >"$Q/submit"
    eventually test -e one.reached
    park 1.0
    kill -9 "$(cat keeper)"
    echo newer >input
    unpark 1.0
    open_gate one
    assert_ends 1.0 completed
    assert_reads result given
    assert_reads input newer
}

test_parked_time_counts_against_no_limit() {
    mount_parking criu
    start 'AllowedExecuteDuration=3 gate one; gate two' one
    park j
    sleep 3
    unpark j
    open_gate one
    eventually test -e two.reached
    assert_ends j held
    assert_reads "$Q/jobs/j/HoldReasonCode" 47
}

# is_refused LINE REASON
is_refused() {
    start "$1; echo done" one
    try_to_park j
    assert_has "$Q/jobs/j/why" "could not be parked.*$2"
    open_gate one
    assert_ends_in_first_run completed
    assert_reads "$Q/jobs/j/stdout" 'done'
}

test_an_orphan_is_not_left_behind() {
    mount_parking criu
    is_refused '(gate one &); sleep 0.1; gate one' 'outlived its parent'
}

test_a_lock_is_not_released() {
    mount_parking criu
    is_refused 'flock lock gate one' 'holds a lock'
}

test_a_named_pipe_is_not_closed() {
    mount_parking criu
    mkfifo pipe
    is_refused 'gate one 3<>pipe' 'named pipe'
}

test_a_dump_that_criu_fails_does_no_harm() {
    mount_parking criu
    is_refused 'exec 3>first; ln first second; rm first; gate one' 'criu: '
}

test_a_full_disk_does_no_harm() {
    need_parking criu
    mkdir -p "$STATE/images"
    mount -t tmpfs -o size=270m,mode=700 small "$STATE/images" || skip "cannot mount a tmpfs"
    at_exit umount -l "$STATE/images"
    mount_parking criu
    is_refused 'hog -g one 32' 'disk can spare'
}

# restarts_after COMMAND REASON
restarts_after() {
    mount_parking criu
    echo before >input
    start '{ gate one; cat; } <input' one
    park j
    eval "$1"
    put "$Q/jobs/j/ctl" continue
    open_gate one
    assert_ends j completed
    assert_reads "$Q/jobs/j/NumJobStarts" 2
    assert_has "$Q/jobs/j/log" "could not be brought back from parking: .*$2"
    assert_reads "$Q/jobs/j/stdout" "$(cat input)"
    assert_no_image
}

test_a_changed_file_is_a_restart() { restarts_after 'echo BEFORE >input' 'input, which it was using, has changed'; }
test_a_cut_image_is_a_restart() { restarts_after 'truncate -s -4096 "$STATE"/images/1.0.*/pages-*' damaged; }

test_an_image_outlives_the_daemon_and_its_keeper() {
    mount_parking criu
    start 'echo $PPID >keeper; echo before; hog -g one 16 && echo after' one
    park j
    kill -9 "$(status_of pid)" "$(cat keeper)"
    mount_again
    is_parked j
    unpark j
    open_gate one
    assert_ends_in_first_run completed
    assert_reads "$Q/jobs/j/stdout" $'before\nafter'
}

test_the_daemon_may_be_killed_at_any_step() {
    local delay verb
    mount_parking criu
    start 'hog -g one 16 && echo whole' one
    for delay in 0 0.03 0.1; do
        for verb in park continue; do
            put "$Q/jobs/j/ctl" $verb
            sleep $delay
            kill -9 "$(status_of pid)"
            mount_again
            if [ $verb = park ]; then eventually is_parked j; else eventually is_back j; fi
        done
    done
    open_gate one
    assert_ends_in_first_run completed
    assert_reads "$Q/jobs/j/stdout" whole
}

# As packaging/systemd/park-jobs does it.
test_a_shutdown_parks_running_jobs() {
    mount_parking criu
    start 'echo $PPID >keeper; hog -g one 16 && echo whole' one
    jobfs unmount "$Q"
    kill -s PWR "$(cat keeper)"
    kill "$(cat keeper)"
    eventually is_gone "$(cat keeper)"
    assert_eq "$(processes_of_job)" ""
    mount_tree
    open_gate one
    assert_ends_in_first_run completed
    assert_reads "$Q/jobs/j/stdout" whole
}

test_holding_a_parked_job_removes_its_image() {
    mount_parking criu
    start 'gate one; touch ran' one
    park j
    open_gate one
    put "$Q/jobs/j/ctl" hold
    assert_ends j held
    assert_no_image
    [ ! -e ran ] || fail "it was brought back"
}

test_a_user_gets_no_image_and_no_rights() {
    need_parking criu
    (($(awk '/^CapEff/ {print "0x" $2}' /proc/self/status) >> 24 & 1)) ||
        skip "criu needs CAP_SYS_RESOURCE for another user's job"
    mount_shared
    as 61001 'echo mine >input
        echo "Name=j { touch reached; until [ -e open ]; do sleep 0.1; done; id -u; id -G; cat
        grep CapEff /proc/self/status; } <input" | sed -z "s/\n/; /" >"$Q/run"'
    eventually test -e 61001/reached
    park j
    denied 61001 'ls "$STATE/images"'
    denied 61001 'cat "$STATE/images/1.0.1/parked"'
    unpark j
    touch 61001/open
    assert_ends_in_first_run completed
    assert_reads "$Q/jobs/j/stdout" $'61001\n61001 61000\nmine\nCapEff:\t0000000000000000'
}

# This criu stands for a file that is replaced between the keeper's look and criu's.
test_a_file_that_is_replaced_at_the_last_moment_is_noticed() {
    need_parking criu
    mkdir bin
    printf '#!/bin/sh\n[ "$1" != restore ] || ln -sf other "%s/input"\nexec "%s" "$@"\n' \
        "$WORK" "$(command -v criu)" >bin/criu
    chmod +x bin/criu
    echo BEFORE >other
    PATH=$WORK/bin:$PATH CRIU_FOLDER='' restarts_after : 'other is not a file that it was using'
}

test_status_says_what_is_missing() {
    need_root
    mkdir bin
    printf '#!/bin/sh\nexit 1\n' >bin/criu
    chmod +x bin/criu
    PATH=$WORK/bin:$PATH JOBFS_PARKING=criu mount_tree
    eventually has "$Q/status" '^parking +none'
    assert_has "$Q/status" '^parking_reason .*criu in PATH does not work.*install-criu'
}
