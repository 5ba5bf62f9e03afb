# shellcheck shell=bash
# Writes that take many commits: they are all or nothing, also through kills and I/O errors.
. tests/lib.sh
. tests/crash-lib.sh

mount_drained() {
    mount_tree
    echo drain >"$Q/slots/slot1/ctl"
}

count() { find "$Q/$1" -mindepth 1 -maxdepth 1 | wc -l; }
stored_jobs() { sqlite3 -readonly "$STATE/store.db" 'SELECT count(*) FROM jobs'; }
stored_in() { sqlite3 -readonly "$STATE/store.db" "SELECT sum(state = '$1') FROM jobs"; }
has_stored() { [ "$(stored_jobs)" = "$1" ]; }
has_count() { [ "$(status_of "$1")" = "$2" ]; }

describe() { printf '%s\n' 'executable = /bin/true' "$@" >job.sub; }

test_a_large_description_goes_in_whole() {
    mount_drained
    # shellcheck disable=SC2016
    describe 'arguments = $(Process)' 'queue 4096' 'hold = true' 'queue 1000'
    { cat job.sub >&3 && sed 5096q <&3 >ids; } 3<>"$Q/submit"
    assert_eq "$(diff ids <(seq -f 1.%g 0 5095))" ""
    assert_eq "$(status_of idle) $(status_of held) $(status_of draft)" "4096 1000 0"
    assert_reads "$Q/jobs/1.5095/HoldReasonCode" 15
    assert_reads "$Q/jobs/1.4500/Arguments" 4500
    assert_eq "$(readlink "$Q/last")" jobs/1.5095
    assert_eq "$(timeout "$DEADLINE" head -n 6096 "$Q/wait/events.0" | grep -c ' submitted$')" 5096
}

test_the_highest_priority_of_a_batch_starts_first() {
    mount_tree --cpus 1
    describe "executable = $(command -v gate)" 'arguments = a' 'queue 999' 'priority = 1' queue
    cat job.sub >"$Q/submit"
    assert_eq "$(ls "$Q/by-state/running")" 1.999
}

test_a_late_refusal_leaves_nothing() {
    mount_tree
    assert_ends "$(submit 'Name=old true')" completed
    describe 'queue 5000' 'request_memory = 4X' queue
    assert_fails cp job.sub "$Q/submit"
    assert_has "$Q/error" 'line 3.*4X'

    { echo 'Name=old touch ran' && yes 'touch ran' | head -n 1000 && echo 'Typo=1 x'; } >lines
    assert_fails cp lines "$Q/run"
    assert_has "$Q/error" 'Typo=1 x'

    assert_eq "$(ls "$Q/jobs") $(stored_jobs)" "old 1"
    assert_reads "$Q/jobs/old/ClusterId" 1
    assert_ends "$(submit true)" completed
    assert_eq "$(timeout "$DEADLINE" head -n 6 "$Q/wait/events.0" | cut -d' ' -f4 | xargs)" \
        "submitted started completed submitted started completed"
    test ! -e ran
}

test_many_lines_of_run_may_wait_for_each_other() {
    mount_tree
    { echo 'Name=first gate a' && yes 'After=first true' | head -n 300; } >lines
    cp lines "$Q/run"
    assert_eq "$(status_of running) $(status_of idle)" "1 300"
    open_gate a
    assert_eq "$(timeout "$DEADLINE" cat "$Q/wait/all" | uniq -c | xargs)" "301 completed"
}

test_a_bulk_order_starts_none_of_its_jobs() {
    mount_tree
    describe "executable = $(command -v gate)" 'arguments = a' 'queue 3000'
    cat job.sub >"$Q/submit"
    printf 'hold all\nset JobPrio=3 where ProcId >= 1000\n' >orders
    cp orders "$Q/ctl"
    assert_eq "$(status_of held) $(count 'where/JobPrio == 3')" "3000 2000"
    assert_eq "$(count 'where/NumJobStarts > 0')" 4
}

test_a_bulk_order_that_one_job_refuses_changes_none() {
    mount_drained
    describe '+Size = 100' 'queue 2999' '+Size = "big"' queue
    cat job.sub >"$Q/submit"
    assert_refused EINVAL "$Q/ctl" 'set RequestMemory=Size*2 all'
    assert_eq "$(count 'where/RequestMemory == 200')" 0

    printf 'hold all\nrelease 7.7\n' >orders
    assert_fails cp orders "$Q/ctl"
    assert_has "$Q/error" 'release 7.7'
    yes $'hold all\nrelease all' | head -n 4000 >orders
    assert_fails cp orders "$Q/ctl"
    assert_has "$Q/error" 'over and over'
    assert_eq "$(count 'where/NumHolds > 0')" 0
}

# A commit locks and unlocks with four or six fcntl() calls, and this takes 64 commits.
test_a_kill_leaves_all_of_a_batch_or_none() {
    mount_drained
    describe 'queue 3000'
    for calls_and_jobs in 40:0 230:3000; do
        inject "fcntl:signal=KILL:when=${calls_and_jobs%:*}"
        assert_fails cp job.sub "$Q/submit"
        stop_injecting
        assert_between "$(stored_in draft)" 1 2999
        mount_tree
        eventually has_count idle "${calls_and_jobs#*:}"
        eventually has_stored "${calls_and_jobs#*:}"
    done
}

test_a_kill_leaves_all_of_a_bulk_order_or_none() {
    mount_drained
    describe 'queue 3000'
    cat job.sub >"$Q/submit"
    inject fcntl:signal=KILL:when=60
    assert_fails put "$Q/ctl" 'hold all'
    stop_injecting
    assert_between "$(stored_in held)" 1 2999
    mount_tree
    id=$(submit true)
    eventually has_count held 3000
    assert_eq "$(count 'where/NumHolds == 1')" 3000
    assert_reads "$Q/jobs/$id/state" idle
}

test_an_io_error_refuses_a_batch_or_only_delays_it() {
    mount_drained
    describe 'queue 3000'
    inject fdatasync:error=EIO
    assert_fails cp job.sub "$Q/submit"
    assert_has "$Q/error" store
    stop_injecting
    eventually has_stored 0

    cat job.sub >"$Q/submit"
    inject pwrite64:error=EIO:when=60+
    echo 'hold all' >"$Q/ctl"
    assert_between "$(status_of held)" 0 2999
    stop_injecting
    eventually has_count held 3000
}

test_a_reload_reaches_every_job_of_a_long_queue() {
    configure <<<'machine = { cpus = 1; memory = "1G"; };'
    mount_drained
    describe 'queue 6000'
    cat job.sub >"$Q/submit"
    configure <<<'policy = { system_periodic_hold = "true"; };'
    echo reload >"$Q/ctl"
    eventually has_count held 6000
}

test_after_all_includes_the_earlier_lines_of_a_batch() {
    mount_drained
    submit true
    { yes true | head -n 300 && printf '%s\n' 'Name=a After=all true' 'Name=b After=300 true'; } >lines
    cp lines "$Q/run"
    assert_reads "$Q/jobs/a/After" "$(seq -f %g.0 301 | xargs)"
    assert_reads "$Q/jobs/b/After" 300.0
}

# The commit that fails is the one whose step has the next 4,096 jobs read.
test_a_batch_that_the_store_refuses_reads_no_further() {
    mount_drained
    sqlite3 -cmd '.timeout 10000' "$STATE/store.db" "CREATE TRIGGER fault BEFORE INSERT ON jobs
        WHEN new.id = (1 << 32) + 4095 BEGIN SELECT RAISE(FAIL, 'a fault'); END"
    mkfifo more.sub
    describe 'queue 4096' 'include : more.sub'
    exec 3>"$Q/submit"
    assert_fails sh -c 'cat job.sub >&3'
    timeout 1 sh -c 'echo queue >more.sub' || true
    eventually has_stored 0
    assert_eq "$(status_of idle)" 0
}

# LeakSanitizer cannot stop a process that strace holds, and then reports false leaks.
mount_to_end_traced() { ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 mount_drained; }

# cut_short FILE TEXT_FILE CALLS STATE: the signal comes well after the point of no return
cut_short() {
    local daemon
    daemon=$(status_of pid)
    inject "fcntl:signal=TERM:when=$3"
    cp "$2" "$Q/$1"
    eventually is_gone "$daemon"
    stop_injecting
    mount_tree
    eventually has_count "$4" 3000
}

test_a_batch_that_will_outlast_an_unmount_succeeds() {
    mount_to_end_traced
    describe 'queue 3000'
    cut_short submit job.sub 230 idle
}

test_a_bulk_order_that_will_outlast_an_unmount_succeeds() {
    mount_to_end_traced
    describe 'queue 3000'
    cat job.sub >"$Q/submit"
    echo 'hold all' >orders
    cut_short ctl orders 60 held
}

test_a_large_rerun_keeps_an_order_that_goes_against_the_ids() {
    mount_tree
    mkdir "$Q/jobs/child"
    put "$Q/jobs/child/command" 'echo child >>order'
    seq 600 | sed 's/.*/true/' >"$Q/run"
    submit 'Name=parent gate g; echo parent >>order'
    put "$Q/jobs/child/After" parent
    put "$Q/jobs/child/ctl" submit
    open_gate g
    timeout "$DEADLINE" cat "$Q/wait/all" >/dev/null
    rm g.open g.reached
    put "$Q/ctl" 'rerun all'
    eventually test -e g.reached
    assert_reads "$Q/jobs/child/state" idle
    open_gate g
    assert_ends child completed
    assert_eq "$(xargs <order)" 'parent child parent child'
}
