# shellcheck shell=bash
# Real jobs that need more memory together than there is.
. tests/park-lib.sh

mount_any_parking() {
    if [ "$(wc -l </proc/swaps)" -gt 1 ]; then mount_parking swap "$@"; else mount_parking criu "$@"; fi
}

# collide SEED: peaks that sum to three times the machine's 64 MiB
collide() {
    local sum=0 peak i peaks=() lines=
    RANDOM=$1
    for ((i = 0; sum < 192; i++)); do
        peak=$((36 + RANDOM % 24)) sum=$((sum + peak))
        peaks+=("$peak")
        lines+="Name=s$1-$i Kind=k$1-$i RequestMemory=8 OnMemoryExceeded=grow climb $1$i $peak go$1"$'\n'
    done
    printf %s "$lines" >"$Q/run"
    touch "go$1"
    for i in "${!peaks[@]}"; do
        assert_ends "s$1-$i" completed
        reads "$Q/jobs/s$1-$i/NumJobStarts" 1 || fail "seed $1: $(cat "$Q/jobs/s$1-$i"/{why,log})"
        climb "$1$i" "${peaks[i]}" | cmp - "$Q/jobs/s$1-$i/stdout" || fail "seed $1: job $i differs"
        PARKINGS=$((PARKINGS + $(grep -cw parked "$Q/jobs/s$1-$i/log" || true)))
    done
}

# `make check-collisions` runs more of them.
test_peaks_of_three_times_the_machine_cost_no_restart() {
    local seed first=${FIRST_SEED:-1} count=${COLLISIONS:-3}
    PARKINGS=0
    mount_any_parking --cpus 8 --memory 64M
    for ((seed = first; seed < first + count; seed++)); do collide "$seed"; done
    [ -z "${COLLISIONS_LOG:-}" ] || echo "$count collisions, $PARKINGS parkings" >>"$COLLISIONS_LOG"
    assert_between "$PARKINGS" "$count" $((count * 12))
}

test_a_job_that_jobfs_parked_says_so_and_outlives_the_daemon() {
    mount_any_parking --memory 200M
    submit 'Name=old RequestMemory=20 OnMemoryExceeded=grow gate start; hog -g old 150'
    submit 'Name=young RequestMemory=20 OnMemoryExceeded=grow AllowedExecuteDuration=1h hog -g young 100'
    eventually test -e young.reached
    put "$Q/jobs/young/ctl" suspend
    open_gate start
    eventually test -e old.reached
    eventually is_parked young
    put "$Q/jobs/young/ctl" continue

    kill -9 "$(status_of pid)"
    eventually mount_tree --memory 200M
    assert_reads "$Q/jobs/young/state" running
    assert_reads "$Q/jobs/young/Parked" true
    assert_has "$Q/jobs/young/why" '^running, and parked because'
    assert_has "$Q/queue" 'young .* parked'
    jobfs top >frame
    assert_has frame ' parked '
    assert_has "$Q/jobs/young/usage.svg" '>parked<'
    open_gate old
    open_gate young
    assert_ends young completed
    assert_reads "$Q/jobs/young/NumJobStarts" 1
}

test_without_parking_each_restarts_once_at_most_and_park_is_refused() {
    mount_tree --memory 200M
    assert_eq "$(status_of parking)" none
    for name in a b c d; do submit "Name=$name RequestMemory=16 OnMemoryExceeded=grow climb 1 150 go"; done
    assert_refused EBUSY "$Q/jobs/a/ctl" park
    assert_has "$Q/error" 'cannot be parked here'
    touch go
    for name in a b c d; do
        assert_ends "$name" completed
        assert_between "$(cat "$Q/jobs/$name/NumJobStarts")" 1 2
    done
    assert_reads "$Q/jobs/a/NumJobStarts" 1
}

test_jobs_are_parked_where_nothing_is_enforced() {
    configure <<<'machine = { cpus = 4; memory = 200; }; memory = { enforce = "none"; };'
    mount_any_parking
    submit 'Name=old RequestMemory=150 hog -g old 140'
    eventually test -e old.reached
    submit 'Name=young RequestMemory=20 OnMemoryExceeded=grow hog -g young 120'
    eventually is_parked young
    open_gate old
    open_gate young
    assert_ends young completed
    assert_reads "$Q/jobs/young/NumJobStarts" 1
}
