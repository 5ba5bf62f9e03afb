# shellcheck shell=bash
# Syncs that fail, on the loop and on the threads, and stores that vanish.
. tests/lib.sh

# mount_faulty [VARIABLE=VALUE...]: see tests/programs/libfaults.c. Faults need the file `failing`.
mount_faulty() {
    local runtime
    # A sanitizer's library must come first.
    runtime=$(ldd "$BUILD/jobfs" | awk '/lib[at]san/ { print $3 }')
    env LD_PRELOAD="$runtime $BUILD/tests/programs/libfaults" FAULT_FLAG="$WORK/failing" \
        FAULT_REPORT="$WORK/failed" "$@" jobfs mount "$Q" --state "$STATE" --cpus 4 --memory 2G
}

crash_and_mount() {
    local daemon
    daemon=$(status_of pid)
    kill -9 "$daemon"
    eventually is_gone "$daemon"
    rm -f failing
    mount_tree
}

has_problem() { has "$Q/status" "^store_problem .*$1"; }
has_no_problem() { assert_has "$Q/status" '^pid' && ! has_problem ''; }

# The state that the database file gives without the log, which a failed sync has left in doubt.
copied_state() {
    cp "$STATE/store.db" alone.db
    sqlite3 alone.db 'SELECT state FROM jobs'
}

test_an_end_is_not_reported_until_it_is_on_disk() {
    mount_faulty FAULT_CALLS=sync
    id=$(submit 'gate a')
    eventually test -e a.reached
    cat "$Q/wait/$id" >answer &
    touch failing
    open_gate a
    eventually has_problem 'could not be synced: Input/output error'
    assert_has "$Q/metrics" '^jobfs_store_failing 1'
    assert_fails timeout 0.5 cat "$Q/wait/$id"
    assert_reads answer ''
    assert_refused EIO "$Q/run" true

    rm failing
    wait $!
    assert_reads answer completed
    assert_eq "$(copied_state)" completed
    has_no_problem
}

test_one_failed_sync_on_the_thread_has_the_log_written_again() {
    mount_faulty FAULT_CALLS=sync FAULT_THREADS=1 FAULT_NTH=1
    id=$(submit 'gate a')
    touch failing
    open_gate a
    eventually test -e failed
    assert_ends "$id" completed
    eventually test -e "$STATE/store.db-wal"
    [[ $(copied_state) =~ running|completed ]] || fail "the log was not copied"
}

test_changes_that_a_failed_sync_has_lost_are_not_built_on() {
    mount_faulty FAULT_CALLS=sync
    id=$(submit 'echo >> ran; gate a')
    eventually test -e a.reached
    echo 1 >"$Q/jobs/$id/JobPrio"
    synced=$(stat -c %s "$STATE/store.db-wal")
    touch failing
    open_gate a
    eventually has_problem 'could not be synced'
    # As when the kernel forgets a page that it could not write.
    dd if=/dev/zero of="$STATE/store.db-wal" bs=1 count=512 seek="$synced" conv=notrunc status=none
    rm failing
    eventually has_problem 'lost its last changes'
    assert_fails timeout 0.3 cat "$Q/wait/$id"
    jobfs unmount "$Q"
    mount_tree
    assert_reads "$Q/jobs/$id/JobPrio" 1
    assert_ends "$id" completed
}

test_a_write_refused_at_its_sync_does_not_come_back() {
    for earlier in 0 1 2; do
        mount_faulty FAULT_CALLS=sync
        for ((n = 0; n < earlier; n++)); do mkdir "$Q/jobs/kept$earlier$n"; done
        touch failing
        assert_refused EIO "$Q/run" 'Name=refused true'
        assert_refused EIO "$Q/run" 'Name=again true'
        crash_and_mount
        assert_lacks <(ls "$Q/jobs") 'refused|again'
        jobfs unmount "$Q"
    done
    mount_tree
    assert_eq "$(cd "$Q/jobs" && echo *)" 'kept10 kept20 kept21'
}

# sweep COUNT WRITES VARIABLE=VALUE...: fails the first such call, then the second, and so on
sweep() {
    local nth n
    for ((nth = 1; nth <= $1; nth++)); do
        rm -f failed
        : >answered
        mount_faulty FAULT_NTH=$nth "${@:3}"
        touch failing
        for ((n = 0; n < $2; n++)); do
            if put "$Q/run" "Name=j$n Requirements=false true" 2>/dev/null; then echo "j$n" >>answered; fi
            [ ! -e failed ] || break
        done
        eventually test -e failed
        eventually mkdir "$Q/jobs/last"
        crash_and_mount
        assert_eq "$(ls "$Q/jobs")" "$(echo last | sort - answered)"
        jobfs unmount "$Q"
        assert_eq "$(sqlite3 "$STATE/store.db" 'PRAGMA integrity_check')" ok
        rm -r "$STATE"
    done
}

test_each_write_and_sync_of_a_commit_may_fail() { sweep 16 10 FAULT_CALLS=sync,write; }
# So many writes make the thread copy the log.
test_each_sync_of_the_thread_may_fail() { sweep 4 200 FAULT_CALLS=sync FAULT_THREADS=1; }
test_each_write_of_the_thread_may_fail() { sweep 2 200 FAULT_CALLS=write FAULT_THREADS=1; }

test_each_read_of_the_check_at_the_mount_may_fail() {
    mount_tree
    mkdir "$Q/jobs/a"
    jobfs unmount "$Q"
    cp "$STATE/store.db" sound.db
    touch failing
    for nth in 1 2 3 5 8; do
        assert_fails mount_faulty FAULT_CALLS=read FAULT_THREADS=1 FAULT_NTH=$nth
        assert_has "$SCRATCH/output" 'the store'
        cmp sound.db "$STATE/store.db"
    done
    mount_tree
    test -d "$Q/jobs/a"
}

test_a_store_that_is_lost_while_mounted_is_noticed() {
    mount_tree
    jobfs backup other.db
    jobfs unmount "$Q"
    # shellcheck disable=SC2016
    for harm in 'rm -r $STATE' 'rm $STATE/store.db' 'rm $STATE/store.db-wal' ': >$STATE/store.db' \
        ': >$STATE/store.db-wal' 'cp other.db $STATE/store.db' 'cp other.db x; mv x $STATE/store.db'; do
        rm -rf "$STATE"
        mount_tree
        mkdir "$Q/jobs/a"
        eval "$harm"
        has_problem 'nothing can be stored: .*store.db' || fail "status is silent after: $harm"
        assert_refused EIO "$Q/run" true
        jobfs unmount "$Q"
    done
    cmp other.db "$STATE/store.db"
    rm -r "$STATE"
}

test_a_store_that_is_touched_or_put_back_works_on() {
    mount_tree
    touch "$STATE"/store.db*
    mkdir "$Q/jobs/a"
    mv "$STATE" aside
    assert_refused EIO "$Q/run" true
    mv aside "$STATE"
    assert_ends "$(submit true)" completed
    has_no_problem
}

test_a_store_that_is_lost_while_unmounted_is_refused() {
    mount_tree
    mkdir "$Q/jobs/a"
    jobfs unmount "$Q"
    mv "$STATE/store.db" sound.db
    for harm in : 'touch store.db' 'sqlite3 store.db VACUUM'; do
        (cd "$STATE" && $harm)
        assert_fails mount_tree
        assert_has "$SCRATCH/output" 'store.db is missing or empty'
    done
    cp sound.db "$STATE/store.db"
    mount_tree
    test -d "$Q/jobs/a"
}
