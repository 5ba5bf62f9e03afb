# shellcheck shell=bash
# A job's life: verbs, attributes, and what the store keeps.
. tests/lib.sh

ticks() { wc -l <ticks; }
has_ticked_past() { [ "$(ticks)" -gt "$1" ]; }

test_suspend_stops_the_work_and_continue_resumes_it() {
    mount_tree
    touch ticks
    id=$(submit 'while :; do echo >> ticks; sleep 0.01; done')
    eventually has_ticked_past 2
    echo suspend >"$Q/jobs/$id/ctl"
    assert_reads "$Q/jobs/$id/JobStatus" 7

    # Other jobs serve as the clock.
    assert_ends "$(submit 'sleep 0.5')" completed
    before=$(ticks)
    assert_ends "$(submit 'sleep 0.3')" completed
    assert_eq "$(ticks)" "$before"

    echo running >"$Q/jobs/$id/state"
    eventually has_ticked_past "$before"
}

test_a_suspended_job_gets_its_sigterm() {
    mount_tree
    id=$(submit 'trap "touch cleaned; exit" TERM; gate a & wait')
    eventually test -e a.reached
    printf 'suspend %s\nremove %s\n' "$id" "$id" >"$Q/ctl"
    assert_ends "$id" removed
    test -e cleaned
}

test_signal() {
    mount_tree
    id=$(submit 'trap "exit 7" USR1; gate a & wait')
    eventually test -e a.reached
    assert_refused EINVAL "$Q/jobs/$id/ctl" 'signal NOSUCH'
    echo 'signal usr1' >"$Q/jobs/$id/ctl"
    assert_ends "$id" failed
    assert_reads "$Q/jobs/$id/ExitCode" 7
    assert_refused EBUSY "$Q/jobs/$id/ctl" 'signal USR1'
}

test_a_program_that_cannot_start_is_held_with_the_cause() {
    mount_tree
    id=$(submit 'Iwd=missing true')
    assert_ends "$id" held
    assert_reads "$Q/jobs/$id/HoldReasonCode" 14
    assert_has "$Q/jobs/$id/why" "$WORK/missing"
    mkdir missing
    echo release >"$Q/jobs/$id/ctl"
    assert_ends "$id" completed
}

test_a_failure_mentions_the_shell_environment_only_if_a_shell_wrote_it() {
    mount_tree
    echo 'Name=builtin nosuchprogram' >"$Q/run"
    /bin/echo 'Name=external nosuchprogram' >"$Q/run"
    assert_ends builtin failed
    assert_ends external failed
    assert_has "$Q/jobs/builtin/why" 'export'
    assert_lacks "$Q/jobs/external/why" 'export'
}

test_custom_values_keep_their_type_and_text() {
    mount_tree
    mkdir "$Q/jobs/a"
    while read -r written in_ad; do
        echo "$written" >"$Q/jobs/a/+Value"
        assert_reads "$Q/jobs/a/+Value" "$written"
        grep -qFx "Value = $in_ad" "$Q/jobs/a/ad" || fail "$(grep ^Value "$Q/jobs/a/ad")"
    done <<'END'
501 501
-2.5 -2.5
true true
00501 "00501"
1.10 "1.10"
1e3 "1e3"
a"b "a\"b"
END
}

test_a_script_runs_under_its_own_interpreter() {
    mount_tree
    mkdir "$Q/jobs/a"
    # shellcheck disable=SC2016
    printf '%s\r\n' '#!/bin/bash' 'words=(a b)' 'echo "${words[1]}"' >"$Q/jobs/a/command"
    echo submit >"$Q/jobs/a/ctl"
    assert_ends a completed
    assert_reads "$Q/jobs/a/stdout" b
}

test_a_refused_write_gives_a_taken_name_back() {
    mount_tree
    first=$(submit 'Name=a true')
    assert_ends a completed
    printf 'Name=a true\nRequestMemory=4X true\n' >lines
    assert_fails cp lines "$Q/run"
    assert_reads "$Q/jobs/a/ClusterId" "${first%.0}"
    assert_eq "$(submit 'Name=a gate a')" 2.0
    assert_refused EEXIST "$Q/run" 'Name=a true'
}

test_set_on_many_jobs_skips_only_what_cannot_change() {
    mount_tree
    id=$(submit 'gate a')
    echo 'set RequestCpus=2 JobPrio=5 +Environment=secret all all' >"$Q/ctl"
    assert_eq "$(cat "$Q/jobs/$id"/{RequestCpus,JobPrio})" $'1\n5'
    assert_eq "$(timeout "$DEADLINE" head -n 4 "$Q/wait/events.0" | tail -n 1 | cut -d' ' -f4-)" \
        'edited +Environment'
}

costly='regexp("(a+)+$", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaab")'

test_a_costly_condition_is_refused() {
    mount_tree
    mkdir "$Q/jobs/a"
    assert_fails ls "$Q/where/$costly"
    assert_has "$Q/error" 'more than 5000 steps'
    assert_refused EFBIG "$Q/ctl" "remove where $costly"
}

test_a_costly_policy_holds_its_job() {
    mount_tree
    for policy in PeriodicRemove Requirements; do
        id=$(submit "$policy='$costly' gate a")
        assert_ends "$id" held
        assert_has "$Q/jobs/$id/why" "$policy takes more than 5000 steps"
    done
}

snapshot() { (cd "$Q/jobs" && head -n 200 ./*/{state,ad,env,command,log,why}); }

test_every_state_and_value_survives_a_kill() {
    mount_tree --cpus 1
    assert_ends "$(submit '+Tag="two words" true')" completed
    assert_ends "$(submit 'exit 3')" failed
    echo drain >"$Q/slots/slot1/ctl"
    mkdir "$Q/jobs/draft"
    printf 'A=1\0B=two\nlines\0' >"$Q/jobs/draft/env"
    printf 'Name=%s JobPrio=-4 After=1.0 true\n' idle held removed >"$Q/run"
    echo 'hold not today' >"$Q/jobs/held/ctl"
    echo remove >"$Q/jobs/removed/ctl"
    dropped=$(submit true)
    rm -r "$Q/jobs/$dropped"
    snapshot >before

    kill -9 "$(status_of pid)"
    mount_tree --cpus 1
    snapshot | diff before -
    assert_reads "$Q/slots/slot1/state" drained
    assert_eq "$(submit true)" "$((${dropped%.0} + 1)).0"
}

test_a_job_that_ends_while_no_daemon_runs_is_collected() {
    mount_tree
    id=$(submit 'echo $$ > pid; echo ran >> runs; gate a; exit 7')
    eventually test -e a.reached
    kill -9 "$(status_of pid)"
    open_gate a
    eventually is_gone "$(cat pid)"
    mount_tree
    assert_ends "$id" failed
    assert_reads "$Q/jobs/$id/ExitCode" 7
    assert_reads runs ran
}

test_finished_jobs_leave_for_the_history() {
    configure <<<'retention = { finished_jobs = 2; };'
    mount_tree
    for word in one two three; do assert_ends "$(submit "echo $word")" completed; done
    eventually test ! -e "$Q/jobs/1.0"
    assert_eq "$(echo "$Q"/jobs/*)" "$Q/jobs/2.0 $Q/jobs/3.0"
    assert_has "$Q/history" '^1.0 .*completed.*echo one'
    assert_eq "$(grep -rlx one "$STATE/output")" ""
}

test_a_damaged_or_newer_store_is_refused_untouched() {
    mount_tree
    assert_ends "$(submit true)" completed
    jobfs unmount "$Q"
    cp "$STATE/store.db" sound.db
    for change in 'PRAGMA user_version = 99' "UPDATE jobs SET ad = '[a ='"; do
        cp sound.db "$STATE/store.db"
        sqlite3 "$STATE/store.db" "$change"
        cp "$STATE/store.db" changed.db
        assert_fails mount_tree
        assert_has "$SCRATCH/output" 'newer|damaged'
        cmp changed.db "$STATE/store.db"
    done
}

test_a_full_disk_fails_the_write_and_loses_nothing() {
    need_root
    mkdir "$STATE"
    mount -t tmpfs -o size=4m jobfs-test "$STATE" || skip "cannot mount a small disk"
    at_exit umount -l "$STATE"
    at_exit take_down
    mount_tree
    running=$(submit 'gate a')
    eventually test -e a.reached
    assert_fails dd if=/dev/zero of="$STATE/filler" bs=4k

    assert_refused ENOSPC "$Q/run" "Name=lost +Padding=$(printf '%0100000d' 0) true"
    test ! -e "$Q/jobs/lost"
    open_gate a
    rm "$STATE/filler"
    assert_ends "$running" completed
    assert_ends "$(submit 'Name=lost true')" completed
}

has_reported() { [ -z "$(find "/proc/$1/fd" -lname '*/runs/*')" ]; }
is_reading() { has "/proc/$1/cmdline" '^dd' && has "/proc/$1/status" '^State:.[SD]'; }

# A stopped daemon finds the report and the read both waiting. Whichever it takes first, the one
# CPU has a job.
test_a_read_never_sees_a_report_half_acted_on() {
    mount_tree --cpus 1
    # shellcheck disable=SC2016
    put "$Q/run" 'echo $PPID > keeper; gate a'
    put "$Q/run" 'gate b'
    eventually test -s keeper
    exec 3<"$Q/queue"
    daemon=$(status_of pid)
    kill -STOP "$daemon"
    at_exit kill -CONT "$daemon"
    open_gate a
    eventually has_reported "$(cat keeper)"
    dd status=none bs=4096 count=1 <&3 >table &
    eventually is_reading $!
    kill -CONT "$daemon"
    wait $!
    exec 3<&-
    assert_eq "$(grep -c ' running ' table)" 1
}
