# shellcheck shell=bash
# wait/: blocking on jobs, and the stream of events.
. tests/lib.sh

has_open_files() { [ "$(status_of open_files)" -ge $(($1 + 1)) ]; }

test_wait_blocks_until_rest() {
    mount_tree
    submit 'Name=a gate a' >/dev/null
    submit 'gate b; false' >/dev/null
    mkdir "$Q/jobs/draft"
    assert_reads "$Q/wait/draft" ""
    assert_fails cat "$Q/wait/nobody"
    assert_has "$SCRATCH/output" 'No such file'
    cat "$Q/wait/all" >states &
    eventually has_open_files 1
    open_gate b
    assert_ends 2 failed
    assert_reads states ""
    echo hold >"$Q/jobs/a/ctl"
    wait $!
    assert_reads states $'held\nfailed'
    assert_reads "$Q/wait/@$(id -un)" $'held\nfailed'
}

test_a_released_job_is_waited_for_again() {
    mount_tree
    printf 'gate a\ngate b\n' >"$Q/run"
    echo hold >"$Q/jobs/1.0/ctl"
    assert_ends 1.0 held
    exec 3<"$Q/wait/all"
    echo release >"$Q/jobs/1.0/ctl"
    open_gate b
    assert_ends 2.0 completed
    open_gate a
    assert_eq "$(cat <&3)" $'completed\ncompleted'
}

test_jobs_may_be_dropped_meanwhile() {
    mount_tree
    printf 'RequestMemory=1T true\ngate a\n' >"$Q/run"
    exec 3<"$Q/wait/all"
    open_gate a
    assert_ends 2.0 completed
    rmdir "$Q/jobs/2.0" "$Q/jobs/1.0"
    assert_eq "$(cat <&3)" $'removed\ncompleted'
}

test_a_waiter_can_be_interrupted() {
    mount_tree
    submit 'gate a' >/dev/null
    for signal in TERM KILL; do
        cat "$Q/wait/1.0" &
        eventually has_open_files 1
        kill -$signal $!
        assert_fails wait $!
        assert_eq "$(status_of open_files)" 1
    done
    assert_fails dd if="$Q/wait/1.0" iflag=nonblock
    assert_has "$SCRATCH/output" 'temporarily unavailable'
}

test_a_thousand_waiters_in_poll() {
    mount_tree
    submit 'gate a' >/dev/null
    python3 - "$Q/wait/1.0" <<'END'
import os, select, sys
waiters = [os.open(sys.argv[1], os.O_RDONLY) for _ in range(1000)]
ready = select.poll()
for waiter in waiters:
    ready.register(waiter, select.POLLIN)
assert not ready.poll(0)
open("a.open", "w").close()
assert ready.poll(60000)
assert {os.read(waiter, 100) for waiter in waiters} == {b"completed\n"}
END
}

test_events_from_now_or_from_a_number() {
    mount_tree
    assert_ends "$(submit true)" completed
    exec 3<"$Q/wait/events"
    last=$(status_of last_event)
    submit 'RequestMemory=1T true' >/dev/null
    read -r number time job event _ <&3
    assert_eq "$number $job $event" "$((last + 1)) 2.0 submitted"
    assert_between "$time" $(($(date +%s) - 600)) "$(date +%s)"
    head -n 1 <&3 >next &
    printf 'hold a\033b' >"$Q/jobs/2.0/ctl"
    wait $!
    assert_has next '^[0-9]+ [0-9]+ 2\.0 held .*a\\x1bb'
    assert_eq "$(head -n "$last" "$Q/wait/events.0" | cut -d' ' -f1)" "$(seq "$last")"
    assert_fails cat "$Q/wait/events.x"
}

test_line_readers_lose_nothing_and_do_not_complain() {
    mount_tree
    printf 'true\nfalse\ntrue\n' >"$Q/run"
    assert_eq "$({ head -n 1 && read -r state && echo "$state" && cat; } <"$Q/wait/all" 2>&1 | xargs)" \
        "completed failed completed"
    assert_eq "$(tail -n 2 "$Q/wait/all" | xargs)" "failed completed"
    exec 3<"$Q/wait/events.0"
    assert_eq "$(head -n 2 <&3 2>&1 | cut -d' ' -f1 | xargs)" "1 2"
    for wanted in $(seq 3 "$(status_of last_event)"); do
        read -r -t "$DEADLINE" number _ <&3
        assert_eq "$number" "$wanted"
    done
}

test_a_slow_reader_is_told_of_its_gap() {
    configure <<<'retention = { events = 10; };'
    mount_tree
    echo drain >"$Q/slots/slot1/ctl"
    yes true | head -n 3000 >"$Q/run"
    eventually sh -c "head -n 1 '$Q/wait/events.0' | grep -q ' - gap events 1 to '"
}

# idle COUNT: a cluster that no slot fits
idle() { printf '%s\n' 'executable = /bin/true' 'requirements = false' "queue $1" >"$Q/submit"; }

# counted FD: the answer, as runs of equal lines
counted() { timeout "$DEADLINE" uniq -c <&"$1" | xargs; }

test_waiters_on_one_selector_each_keep_their_own_jobs() {
    mount_tree
    idle 3
    exec 3<"$Q/wait/all"
    rmdir "$Q/jobs/1.1"
    idle 2
    exec 4<"$Q/wait/all" 5<"$Q/wait/all"
    rmdir "$Q/jobs/2.0"
    idle 9
    exec 6<"$Q/wait/all"
    put "$Q/ctl" 'hold 1'
    assert_eq "$(counted 3)" "1 held 1 removed 1 held"
    assert_fails dd iflag=nonblock if="$Q/wait/all"
    exec 5<&-
    put "$Q/ctl" 'release 1.0'
    put "$Q/ctl" 'hold 2'
    put "$Q/ctl" 'remove 1.0'
    assert_eq "$(counted 4)" "1 removed 1 held 1 removed 1 held"
    put "$Q/ctl" 'hold 3'
    assert_eq "$(counted 6)" "1 removed 11 held"
}

test_a_draft_that_is_submitted_meanwhile_is_waited_for() {
    mount_tree
    mkdir "$Q"/jobs/{early,never,dropped}
    idle 1
    exec 3<"$Q/wait/all"
    put "$Q/jobs/early/command" 'gate a; false'
    put "$Q/jobs/early/ctl" submit
    rmdir "$Q/jobs/dropped"
    put "$Q/ctl" 'hold 4'
    open_gate a
    assert_eq "$(counted 3)" "1 failed 1 held"
}

test_a_long_answer_has_the_jobs_that_retention_dropped() {
    configure <<<'retention = { finished_jobs = 5; };'
    mount_tree
    idle 10500
    exec 3<"$Q/wait/1"
    put "$Q/ctl" 'hold 1.10400'
    put "$Q/ctl" 'remove where ProcId != 10400'
    assert_eq "$(counted 3)" "10400 removed 1 held 99 removed"
}
