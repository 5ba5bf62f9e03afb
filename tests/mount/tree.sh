# shellcheck shell=bash
# The names of the tree: the root, jobs/, the views, slots/ and the tables.
. tests/lib.sh

names_in() { find "$1/" -mindepth 1 -maxdepth 1 -printf '%f\n' | sort | xargs; }

test_root_files_read() {
    mount_tree
    for name in help run clone error ctl jobs slots by-state by-owner where wait queue queue.json \
        history history.json status metrics; do
        [[ " $(names_in "$Q") " == *" $name "* ]] || fail "$name is not listed"
    done
    assert_between "$(wc -l <"$Q/help")" 10 24
    assert_between "$(wc -L <"$Q/help")" 10 80
    for name in run ctl error; do assert_reads "$Q/$name" ""; done
    assert_eq "$(names_in "$Q/wait")$(names_in "$Q/where")" ""
    assert_eq "$(jq length "$Q/queue.json" "$Q/history.json" | xargs)" "0 0"
    assert_refused EACCES "$Q/queue" x
    assert_refused ENOENT "$Q/rnu" date
    assert_has "$Q/error" '^cure .*run'
    assert_fails rm "$Q/run"
    assert_fails mkdir "$Q/new"
}

test_status_and_metrics() {
    mount_tree
    submit 'RequestMemory=100 gate a' >/dev/null
    await 1.0 running
    assert_eq "$(status_of state_directory)" "$STATE"
    assert_eq "$(status_of running) $(status_of idle)" "1 0"
    assert_eq "$(status_of cpus) $(status_of cpus_claimed)" "4 1"
    assert_eq "$(status_of memory_mib) $(status_of memory_claimed_mib)" "2048 100"
    assert_has "/proc/$(status_of pid)/cmdline" mount
    assert_has "$Q/status" '^enforce_reason .'
    assert_has "$Q/metrics" '^jobfs_jobs\{state="running"\} 1$'
    assert_has "$Q/metrics" '^jobfs_memory_claimed_bytes 104857600$'
}

test_promtool_accepts_metrics() {
    command -v promtool >/dev/null || skip "promtool is not installed"
    mount_tree
    promtool check metrics <"$Q/metrics"
}

test_mkdir_makes_a_draft() {
    mount_tree
    mkdir "$Q/jobs/hello"
    assert_reads "$Q/jobs/hello/state" draft
    assert_eq "$(names_in "$Q/jobs")" hello
    assert_eq "$(readlink "$Q/jobs/1.0")" hello
    echo 'echo hi; echo oh >&2' >"$Q/jobs/1.0/command"
    echo submit >"$Q/jobs/hello/ctl"
    assert_ends hello completed
    assert_reads "$Q/jobs/hello/stdout" hi
    assert_reads "$Q/jobs/hello/stderr" oh
    assert_fails mkdir "$Q/jobs/hello"
    assert_fails mkdir "$Q/jobs/all"
    assert_has "$Q/error" '^file +jobs/all$'
}

test_names_follow_their_jobs() {
    mount_tree
    submit 'Name=big echo first' >/dev/null
    assert_ends big completed
    assert_reads "$Q/jobs/big/stdout" first
    submit 'Name=big echo second' >/dev/null
    assert_ends big completed
    assert_reads "$Q/jobs/big/stdout" second
    assert_eq "$(names_in "$Q/jobs")" "1.0 big"
    mkdir "$Q/jobs/before"
    cd "$Q/jobs/before"
    mv "$Q/jobs/before" "$Q/jobs/after"
    assert_reads Name after
    echo later >Name
    [ ! -e "$Q/jobs/after" ]
    assert_reads state draft
}

test_clone_is_unlisted_until_written() {
    mount_tree
    stat "$Q/clone" >/dev/null
    : <"$Q/clone"
    id=$(cat "$Q/clone")
    assert_eq "$id" 1.0
    assert_reads "$Q/jobs/$id/state" draft
    assert_eq "$(names_in "$Q/jobs")$(names_in "$Q/by-state/draft")" ""
    [ ! -L "$Q/last" ]
    echo true >"$Q/jobs/$id/command"
    assert_eq "$(names_in "$Q/jobs")" "$id"
    assert_eq "$(readlink "$Q/last")" "jobs/$id"
}

test_last_is_per_terminal() {
    mount_tree
    echo true >"$Q/run"
    # shellcheck disable=SC2016
    assert_eq "$(setsid -w sh -c 'echo true >"$0/run"; readlink "$0/last"' "$Q")" jobs/2.0
    assert_eq "$(readlink "$Q/last")" jobs/1.0
    assert_fails setsid -w readlink "$Q/last"
    mkdir "$Q/jobs/x"
    assert_reads "$Q/last/Name" x
}

test_views_link_to_the_jobs_that_fit() {
    mount_tree
    submit 'RequestMemory=100 true' >/dev/null
    submit 'RequestMemory=200 Name=bad false' >/dev/null
    assert_reads "$Q/wait/all" $'completed\nfailed'
    assert_eq "$(names_in "$Q/by-state/failed")" bad
    assert_reads "$Q/by-state/failed/bad/ExitCode" 1
    [ ! -L "$Q/by-state/failed/1.0" ]
    assert_eq "$(names_in "$Q/by-owner")" "$(id -un)"
    assert_eq "$(names_in "$Q/by-owner/$(id -un)")" "1.0 bad"
    assert_eq "$(names_in "$Q/where/RequestMemory %2F 2 == 50")" 1.0
    assert_reads "$Q/where/ExitCode > 0/bad/state" failed
    assert_fails ls "$Q/where/bad("
    assert_has "$SCRATCH/output" 'Invalid argument'
    assert_has "$Q/error" '^file +where/bad\($'
}

test_rm_r_drops_only_a_job_without_processes() {
    mount_tree
    submit 'Name=x +Tag=1 gate a' >/dev/null
    await x running
    assert_fails rm -r "$Q/jobs/x"
    assert_has "$SCRATCH/output" busy
    assert_reads "$Q/jobs/x/+Tag" 1
    echo remove >"$Q/jobs/x/ctl"
    rm -r "$Q/jobs/x" 2>/dev/null || { assert_ends x removed && rm -r "$Q/jobs/x"; }
    [ ! -e "$Q/jobs/x" ]
    [ ! -e "$Q/jobs/1.0" ]
    mkdir "$Q/jobs/x"
    rm "$Q/jobs/x/RequestMemory" "$Q/jobs/x/state"
    assert_reads "$Q/jobs/x/state" draft
    rmdir "$Q/jobs/x"
    assert_eq "$(names_in "$Q/jobs")" ""
}

test_slots() {
    mount_tree
    submit 'RequestMemory=100 gate a' >/dev/null
    await 1.0 running
    assert_eq "$(names_in "$Q/slots")" "slot1 slot1_1"
    assert_reads "$Q/slots/slot1/Memory" 1948
    assert_reads "$Q/jobs/1.0/slot/state" claimed
    assert_reads "$Q/slots/slot1_1/RequestMemory" 100
    assert_eq "$(realpath "$Q/slots/slot1_1/job")" "$Q/jobs/1.0"
    assert_has "$Q/slots/slot1/ad" '^TotalMemory = 2048$'
    echo blue >"$Q/slots/slot1/+Colour"
    sed -i s/blue/red/ "$Q/slots/slot1/+Colour"
    assert_reads "$Q/slots/slot1/+Colour" red
    rm "$Q/slots/slot1/+Colour"
    [ ! -e "$Q/slots/slot1/+Colour" ]
    assert_refused EINVAL "$Q/slots/slot1/Start" 'bad('
    assert_refused EACCES "$Q/slots/slot1/Memory" 5
    echo drain >"$Q/slots/slot1/ctl"
    open_gate a
    assert_ends 1.0 completed
    assert_reads "$Q/slots/slot1/state" drained
    [ ! -e "$Q/slots/slot1_1" ]
    [ ! -L "$Q/jobs/1.0/slot" ]
}

test_tables_keep_text_as_text() {
    mount_tree
    submit 'Name=gone exit 3' >/dev/null
    submit 'RequestMemory=123 true' >/dev/null
    mkdir "$Q/jobs/odd"
    printf 'echo \033[2J\n9.9 forged\n' >"$Q/jobs/odd/command"
    assert_reads "$Q/wait/all" $'failed\ncompleted'
    rmdir "$Q/jobs/gone"
    assert_eq "$(wc -l <"$Q/queue")" 2
    assert_has "$Q/history" "^2\.0 +- +$(id -un) +completed +123M "
    assert_has "$Q/queue" '^3\.0 +odd .* draft .*echo \\x1b\[2J\\n9\.9 forged$'
    assert_has "$Q/history" '^1\.0 +gone .* failed .* 3 +exit 3$'
    assert_lacks "$Q/history" odd
    assert_eq "$(jq -r '.[].State' "$Q/queue.json" | xargs)" draft
    assert_eq "$(jq -r '.[].JobId' "$Q/history.json" | xargs)" "1.0 2.0"
    assert_eq "$(jq .RequestMemory "$Q/jobs/2.0/ad.json")" 123
}
