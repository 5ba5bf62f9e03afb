# shellcheck shell=bash
# What stock inotifywait sees of the daemon's own changes.
. tests/lib.sh

settled() { [ "$(status_of pending_notices)" = 0 ]; }

# watch PATH...: events go to the file `seen`, as "EVENT path from the root"
watch() {
    eventually settled
    (cd "$Q" && exec inotifywait -m --format '%e %w%f' \
        -e modify,close_write,create,delete,attrib,delete_self "$@") >seen 2>watching &
    at_exit kill $!
    eventually has watching 'Watches established'
}

sees() { eventually grep -qxF -- "$1" seen; }

test_state_wakes_a_watcher() {
    mount_tree
    submit 'gate a' >/dev/null
    await 1.0 running
    watch jobs/1.0/state jobs/1.0/ExitCode
    open_gate a
    sees 'CLOSE_WRITE,CLOSE jobs/1.0/state'
    assert_reads "$Q/jobs/1.0/state" completed
    assert_eq "$(grep state seen)" $'MODIFY jobs/1.0/state\nCLOSE_WRITE,CLOSE jobs/1.0/state'
    sees 'MODIFY jobs/1.0/ExitCode'
}

test_a_directory_hears_of_files_that_nobody_opened() {
    mount_tree
    submit 'Name=x gate a' >/dev/null
    eventually test -e a.reached
    watch jobs/x
    open_gate a
    for file in state ExitCode log why; do sees "CLOSE_WRITE,CLOSE jobs/x/$file"; done
    assert_lacks seen 'Owner'
    assert_reads "$Q/jobs/x/ExitCode" 0
}

test_listings_hear_of_arrivals_and_departures() {
    mount_tree
    watch jobs slots by-state/running by-state/completed "by-owner/$(id -un)"
    submit 'Name=x gate a' >/dev/null
    sees 'CREATE,ISDIR jobs/x'
    sees 'CREATE,ISDIR slots/slot1_1'
    sees 'CREATE by-state/running/x'
    sees "CREATE by-owner/$(id -un)/x"
    open_gate a
    sees 'DELETE,ISDIR slots/slot1_1'
    sees 'DELETE by-state/running/x'
    sees 'CREATE by-state/completed/x'
    submit 'Name=x true' >/dev/null
    sees 'CREATE,ISDIR jobs/1.0'
    assert_ends x completed
    eventually settled
    mkdir "$Q/jobs/mine"
    rmdir "$Q/jobs/mine"
    submit true >/dev/null
    sees 'CREATE,ISDIR jobs/4.0'
    assert_eq "$(grep ' jobs/x' seen | cut -d, -f1 | xargs)" "CREATE DELETE CREATE"
    assert_eq "$(grep ' jobs/mine' seen | cut -d, -f1 | xargs)" "CREATE DELETE"
}

test_a_job_that_retires_ends_its_watch() {
    configure <<<'retention = { finished_jobs = 1; };'
    mount_tree
    assert_ends "$(submit true)" completed
    watch jobs jobs/1.0
    submit true >/dev/null
    sees 'DELETE,ISDIR jobs/1.0'
    sees 'DELETE_SELF jobs/1.0/'
}

test_slot_files() {
    mount_tree
    watch slots/slot1/Memory slots/slot1/Arch
    submit 'gate a' >/dev/null
    sees 'CLOSE_WRITE,CLOSE slots/slot1/Memory'
    assert_lacks seen Arch
}

test_a_watch_survives_editors_and_unlink() {
    mount_tree
    mkdir "$Q/jobs/x"
    echo 100 >"$Q/jobs/x/RequestMemory"
    watch jobs/x/RequestMemory
    sed -i s/100/200/ "$Q/jobs/x/RequestMemory"
    sees 'MODIFY jobs/x/RequestMemory'
    rm "$Q/jobs/x/RequestMemory"
    echo 'set RequestMemory=300 x' >"$Q/ctl"
    eventually awk '/CLOSE_WRITE/ { n++ } END { exit n != 2 }' seen
    assert_lacks seen DELETE_SELF
}

test_a_flood_becomes_one_attrib() {
    mount_tree
    echo drain >"$Q/slots/slot1/ctl"
    watch jobs
    yes true | head -n 10500 >lines
    notifier=$(status_of notifier_pid)
    kill -STOP "$notifier"
    at_exit kill -CONT "$notifier"
    dd if=lines of="$Q/run" bs=1M status=none
    kill -CONT "$notifier"
    sees 'ATTRIB,ISDIR jobs/'
    submit true >/dev/null
    sees 'CREATE,ISDIR jobs/10501.0'
    assert_eq "$(grep -c ATTRIB seen)" 1
    # The notifier had been handed the first few.
    assert_between "$(wc -l <seen)" 2 500
}

test_jobs_that_nobody_looks_at_leave_no_nodes() {
    mount_tree
    ls "$Q/jobs" "$Q/slots"
    yes true | head -n 50 >"$Q/run"
    cat "$Q/wait/all" >/dev/null
    eventually settled
    assert_between "$(status_of inodes)" 1 20
}

test_a_killed_notifier_is_replaced() {
    mount_tree
    watch jobs
    notifier=$(status_of notifier_pid)
    assert_eq "$(find "/proc/$notifier/fd" -lname /dev/fuse)" ""
    kill -STOP "$notifier"
    assert_ends "$(submit true)" completed
    kill -KILL "$notifier"
    sees 'CREATE,ISDIR jobs/1.0'
}

test_a_new_directory_keeps_its_name_for_a_shell_in_it() {
    mount_tree
    watch jobs
    notifier=$(status_of notifier_pid)
    kill -STOP "$notifier"
    cd "$Q/jobs/$(submit true)"
    kill -CONT "$notifier"
    eventually settled
    assert_eq "$(/bin/pwd)" "$Q/jobs/1.0"
    cd "$WORK"
    sees 'CREATE,ISDIR jobs/1.0'
}

test_a_flood_drops_the_jobs_that_nobody_watches() {
    mount_tree
    yes 'Requirements=false true' | head -n 200 >"$Q/run"
    watch jobs/100.0 jobs/150.0/state
    ls -l "$Q/jobs" >/dev/null
    assert_between "$(status_of inodes)" 200 300
    exec 3<"$Q/jobs/120.0/state"
    put "$Q/ctl" 'hold all'
    sees 'CLOSE_WRITE,CLOSE jobs/100.0/HoldReason'
    sees 'CLOSE_WRITE,CLOSE jobs/150.0/state'
    eventually settled
    assert_between "$(status_of inodes)" 1 190
    assert_eq "$(cat <&3)" held
    put "$Q/ctl" 'release 100.0'
    eventually has_twice 'CLOSE_WRITE,CLOSE jobs/100.0/state'
}

has_twice() { [ "$(grep -cxF -- "$1" seen)" -ge 2 ]; }
