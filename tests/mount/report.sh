# shellcheck shell=bash
# `activity`, `report` and their periods.
. tests/shared-lib.sh

# figure KIND MEMBER [FILE]
figure() { jq --arg kind "$1" "[.[] | select(.Kind == \$kind) | .$2] | add" "$Q/${3:-report.json}"; }
runs() { jq '[.[].Runs] | add // 0' "$Q/report.json"; }

crash() {
    local pid
    pid=$(status_of pid)
    kill -9 "$pid"
    eventually is_gone "$pid"
    mount_tree
}

test_activity_says_when_and_why_each_job_ended() {
    mount_tree
    printf '%s\n' 'Name=good true' 'Name=bad exit 3' 'Name=gone kill -9 $$' 'Name=long gate a' \
        'Name=stopped gate a' 'Name=never Requirements=false true' >"$Q/run"
    assert_ends good completed
    assert_ends bad failed
    assert_ends gone failed
    await stopped running
    put "$Q/jobs/stopped/ctl" 'hold for lunch'
    assert_ends stopped held
    rm -r "$Q/jobs/gone"

    local date='[0-9-]{10}T[0-9:]{8}' time='0:00:[0-9]{2}'
    assert_has "$Q/activity" "^1.0 +good .* completed +$date +$date +$time +$time +1 .* exit 0 +true$"
    assert_has "$Q/activity" ' bad .* exit 3 +exit 3$'
    assert_has "$Q/activity" ' gone .* signal 9 '
    assert_has "$Q/activity" " long .* running +$date +- +$time "
    assert_has "$Q/activity" ' stopped .* held .*for lunch'
    assert_lacks "$Q/activity" never
    assert_eq "$(jobfs report --jobs --json 1h | jq length)" 5
    assert_eq "$(jobfs report --jobs --json 2020 | jq length)" 0
    assert_eq "$(jobfs report --jobs ..2020-02-29 | wc -l)" 1
}

test_report_has_use_against_request_and_lost_work() {
    configure <<<'machine = { cpus = 4; memory = "2G"; resources = { GPUs = 2; }; };'
    mount_tree
    printf '%s\n' 'Name=a Kind=train RequestCpus=3 RequestGPUs=2 RequestMemory=500 sleep 0.2' \
        'Name=b Kind=cut gate a' 'Name=c false' >"$Q/run"
    assert_ends a completed
    assert_ends c failed
    assert_eq "$(figure cut 'Hours > 0') $(figure cut Runs)" 'true 0'
    put "$Q/jobs/b/ctl" remove
    assert_ends b removed

    assert_eq "$(figure train AskedMemory) $(figure train 'UsedMemory < 100')" '500 true'
    assert_eq "$(jq -r '.[] | select(.Kind == "train") | [.GpuHours / .Hours, .AskedCpuHours / .Hours,
        .Hours * 3600 / '"$(cat "$Q/jobs/a/RemoteWallClockTime")"', .LostHours] |
        map(. * 100 | round) | @tsv' "$Q/report.json")" $'200\t300\t100\t0'
    assert_eq "$(jq '.[] | select(.Kind == "cut") | .LostRuns == 1 and .LostHours == .Hours' \
        "$Q/report.json")" true
    assert_eq "$(jobfs report 12h | awk '$NF == "(all)" {print $2, $3, $4}')" '3 1 1'
    assert_eq "$(jobfs report --json 2020-01..2020-06)" $'[\n]'
}

test_each_run_counts_once_whatever_becomes_of_job_and_daemon() {
    configure <<<'retention = { history_jobs = 0; };'
    mount_tree
    printf '%s\n' 'Name=a true' 'Name=b false' 'Name=c gate a' >"$Q/run"
    assert_ends a completed
    assert_ends b failed
    jq 'map(select(.Kind != "gate"))' "$Q/report.json" >before
    crash
    jq 'map(select(.Kind != "gate"))' "$Q/report.json" | diff before -
    crash
    put "$Q/jobs/a/ctl" rerun
    assert_ends a completed
    crash
    assert_eq "$(runs)" 3
    jobfs unmount "$Q"
    open_gate a
    mount_tree
    assert_ends c completed
    rm -r "$Q"/jobs/*
    crash
    assert_eq "$(runs) $(wc -l <"$Q/history")" '4 1'
}

test_a_crash_amid_many_ends_loses_and_repeats_none() {
    configure <<<'machine = { cpus = 4; }; retention = { events = 40; finished_jobs = 25; };'
    mount_tree
    yes 'Kind=echo echo >>ran' | head -60 >"$Q/run"
    crash
    crash
    timeout "$DEADLINE" cat "$Q/wait/all" >/dev/null
    crash
    assert_eq "$(figure echo Runs)" "$(jq '[.[].NumJobStarts] | add' "$Q/history.json")"
    assert_eq "$(($(figure echo Runs) - $(figure echo LostRuns)))" 60
}

test_a_kind_stays_text_and_a_bad_period_is_explained() {
    mount_tree
    mkdir "$Q/jobs/a"
    put "$Q/jobs/a/command" true
    put "$Q/jobs/a/ad" 'Kind = "x\n\033[2J\"; drop"'
    put "$Q/jobs/a/ctl" submit
    assert_ends a completed
    rm -r "$Q/jobs/a"
    crash
    assert_eq "$(wc -l <"$Q/report") $(jq length "$Q/report.json")" '3 1'
    assert_lacks "$Q/report" $'\033'
    for period in 5x 2026-02-30 0d 2021..2020 ../status; do
        assert_fails jobfs report "$period"
        assert_has "$SCRATCH/output" 'period'
    done
    assert_fails cat "$Q/reports/fortnight/report"
    assert_has "$Q/error" 'not a period'
}

test_each_user_has_their_own_rows() {
    mount_shared
    # shellcheck disable=SC2016 # for the other shell
    for user in 61001 61002; do as $user 'echo Kind=mine true >$Q/run; cat $Q/wait/all >/dev/null'; done
    # shellcheck disable=SC2016
    as 61002 'cat $Q/report $Q/reports/7d/activity.json' >seen
    assert_eq "$(awk '$NF == "mine" {print $1, $2}' seen)" $'61001 1\n61002 1'
    assert_lacks seen 'of 61001'
}

test_a_long_report_is_whole() {
    mount_tree
    seq -f 'Kind=k%g true' 250 | cat >"$Q/run"
    timeout "$DEADLINE" cat "$Q/wait/all" >/dev/null
    cp "$Q/budget" before
    assert_eq "$(wc -l <"$Q/report") $(jq length "$Q/report.json")" '252 250'
    eventually reads "$Q/budget" "$(cat before)"
}
