# shellcheck shell=bash
# Kills and I/O errors. CRASH_KILLS and CRASH_SEED set the length and course of the random test.
. tests/lib.sh
. tests/crash-lib.sh

# load ROUND: submits and edits until a write fails, noting each one that was answered
load() {
    for ((n = 0; n < 400; n++)); do
        local name=j$1-$n
        echo "Name=$name RequestMemory=20 echo $name >> ran; sleep 0.0$((n % 3 * 4)); exit $((n % 2 * 7))" \
            >"$Q/run" || return 0
        echo "$name" >>submitted
        echo "$1" >"$Q/jobs/$name/+Round" || return 0
        echo "$name" >>edited
        # Keeps the queue short, so that kills fall among starts and ends as well.
        [ $((n % 4)) != 3 ] || cat "$Q/wait/j$1-$((n - 2))" >/dev/null || return 0
    done
    fail "the daemon outlived the load"
}

# crash ROUND FAULT: FAULT is for inject, or is a delay in milliseconds before a plain kill
crash() {
    local daemon
    daemon=$(status_of pid)
    if [[ $2 == *:* ]]; then
        inject "$2"
    else
        { sleep "$(printf '0.%03d' "$2")" && kill -9 "$daemon"; } &
        tracer=$!
    fi
    load "$1" 2>/dev/null
    wait "$tracer" || true
    eventually is_gone "$daemon"
    mount_tree
}

start_crashing() {
    configure <<<'machine = { cpus = 4; memory = "1G"; }; retention = { finished_jobs = 1000000; };'
    touch submitted edited ran
    mount_tree
}

assert_nothing_lost_or_repeated() {
    timeout 200 cat "$Q/wait/all" >/dev/null
    jq -r '.[] | "\(.Name) \(.ExitCode) \(.NumJobStarts) \(.Round)"' "$Q/history.json" | sort >ended
    echo "$(wc -l <submitted) jobs and $(wc -l <edited) edits were answered"
    [ -s edited ] || fail "no write was answered"

    assert_eq "$(sort submitted | comm -23 - <(cut -d' ' -f1 ended | sort))" ""
    assert_eq "$(sort ran | diff - <(cut -d' ' -f1 ended | sort))" ""
    assert_eq "$(awk 'NR == FNR { edited[$1]; next }
        { split(substr($1, 2), part, "-") }
        $2 != part[2] % 2 * 7 || $3 != 1 || ($1 in edited && $4 != part[1])' edited ended)" ""
}

test_a_kill_at_each_commit_loses_nothing_and_repeats_nothing() {
    start_crashing
    for ((nth = 1; nth <= 14; nth++)); do crash "$nth" "fdatasync:signal=KILL:when=$nth"; done
    # A start or an end is not synced at once. Every commit has at least four fcntl() calls.
    for ((nth = 1; nth <= 14; nth++)); do crash $((nth + 14)) "fcntl:signal=KILL:when=$((nth * 4 + 3))"; done
    assert_nothing_lost_or_repeated
}

test_kills_at_random_lose_nothing_and_repeat_nothing() {
    RANDOM=${CRASH_SEED:-1}
    start_crashing
    for ((round = 0; round < ${CRASH_KILLS:-20}; round++)); do
        # Amid a commit, at its sync, before an answer, before an order to a keeper, or anywhere.
        faults=("pwrite64:signal=KILL:when=$((RANDOM % 150 + 1))"
            "fdatasync:signal=KILL:when=$((RANDOM % 20 + 1))"
            "writev:signal=KILL:when=$((RANDOM % 100 + 1))"
            "sendto,sendmsg:signal=KILL:when=$((RANDOM % 6 + 1))"
            "$((RANDOM % 150))")
        crash "$round" "${faults[round % 5]}"
    done
    assert_nothing_lost_or_repeated
}

test_an_io_error_fails_the_write_and_the_daemon_carries_on() {
    mount_tree
    mkdir "$Q/jobs/a"
    for call in pwrite64 fdatasync; do
        echo 100 >"$Q/jobs/a/RequestMemory"
        inject "$call:error=EIO"
        assert_refused EIO "$Q/jobs/a/RequestMemory" 200
        assert_refused EIO "$Q/run" 'touch ran'
        assert_has "$Q/error" 'store'
        assert_reads "$Q/jobs/a/RequestMemory" 100
        stop_injecting
        echo 300 >"$Q/jobs/a/RequestMemory"
    done

    kill -9 "$(status_of pid)"
    mount_tree
    assert_eq "$(ls "$Q/jobs")" a
    assert_reads "$Q/jobs/a/RequestMemory" 300
    test ! -e ran
}

test_a_killed_keeper_sends_its_job_back_to_the_queue() {
    mount_tree
    # shellcheck disable=SC2016
    id=$(submit 'echo $PPID > keeper; echo $$ >> shells; gate a')
    eventually test -e a.reached
    kill -9 "$(cat keeper)"
    eventually reads "$Q/jobs/$id/NumJobStarts" 2
    is_gone "$(head -n 1 shells)"
    assert_has "$Q/jobs/$id/why" 'keeper'
    open_gate a
    assert_ends "$id" completed
}

test_a_shutdown_that_reaches_the_job_first_does_not_fail_it() {
    mount_tree
    # shellcheck disable=SC2016
    id=$(submit 'echo $$ $PPID > pids; exec gate a')
    eventually test -e a.reached
    read -r job keeper <pids
    kill "$job"
    while [ -e "/proc/$job" ]; do :; done
    kill "$keeper"
    eventually reads "$Q/jobs/$id/NumJobStarts" 2
    open_gate a
    assert_ends "$id" completed
}

test_limits_stay_in_force_without_a_daemon() {
    mount_tree
    id=$(submit 'RequestMemory=30 echo $$ > pid; gate a; hog 100 30')
    eventually test -e a.reached
    kill -9 "$(status_of pid)"
    open_gate a
    eventually is_gone "$(cat pid)"
    mount_tree
    assert_ends "$id" held
    assert_reads "$Q/jobs/$id/HoldReasonCode" 34
}

test_a_backup_of_a_live_queue_restores() {
    mount_tree
    assert_ends "$(submit 'Name=done true')" completed
    echo drain >"$Q/slots/slot1/ctl"
    for ((n = 0; n < 300; n++)); do echo "echo $n" >"$Q/run"; done &
    jobfs backup copy.db
    wait $!
    assert_eq "$(stat -c %a copy.db)" 600
    assert_eq "$(ls)" copy.db
    assert_fails jobfs backup "$STATE/store.db"
    assert_fails jobfs backup missing/copy.db

    jobfs unmount "$Q"
    rm -r "$STATE"
    mkdir "$STATE"
    cp copy.db "$STATE/store.db"
    mount_tree
    assert_reads "$Q/jobs/done/state" completed
    assert_reads "$Q/slots/slot1/state" drained
    assert_eq "$(submit true)" "$(($(status_of idle) + 1)).0"
}
