# shellcheck shell=bash
# Memory cases that more than one way to enforce must get right. Each needs a mounted tree.
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# mount_enforcing MODE [OPTION...]
mount_enforcing() {
    configure <<<"machine = { cpus = 4; memory = \"3G\"; }; memory = { enforce = \"$1\"; };"
    mount_tree "${@:2}"
}

# under MODE CASE
under() {
    mount_enforcing "$1"
    "$2"
}

# Prints a line with which a job's shell moves to the cgroup of its keeper.
leave_cgroup() {
    # shellcheck disable=SC2016 # the job's shell expands it
    printf 'cd "$(sed -n "s/^cgroup //p" %s/jobs/$JOBFS_JOB/limits)/.." && %s' "$Q" \
        '{ [ ! -d jobfs-daemon ] || cd jobfs-daemon; } && test -e cgroup.procs && echo $$ >cgroup.procs '
    printf '&& cd %q || exit' "$WORK"
}

value() { cat "$Q/jobs/$1/$2"; }

# assert_usage JOB LOW HIGH
assert_usage() { assert_between "$(value "$1" MemoryUsage)" "$2" "$3"; }

assert_held_for_memory() {
    assert_ends "$1" held
    assert_reads "$Q/jobs/$1/HoldReasonCode" 34
    [ "$(value "$1" MemoryUsage)" -gt "$(value "$1" RequestMemory)" ] ||
        fail "usage $(value "$1" MemoryUsage) is not above the request"
}

overrun_behind_exit_0_is_held() {
    submit 'RequestMemory=64 Name=first hog 256 2 | cat; exit 0'
    submit 'RequestMemory=64 Name=second After=first touch started'
    assert_held_for_memory first
    [ ! -e started ] || fail "the dependent job started"
}

file_cache_is_free() {
    submit 'RequestMemory=64 Name=disk dd if=/dev/zero of=file bs=1M count=512 && cat file >/dev/null'
    assert_ends disk completed
    assert_usage disk 0 19
}

files_in_memory_count() {
    local file
    file=$(mktemp /dev/shm/jobfs-test.XXXXXX)
    at_exit rm -f "$file"
    head -c 40M /dev/zero >"$file"
    submit "RequestMemory=16 Name=adds { head -c 4M /dev/zero; gate g; } >>$file"
    eventually has "$Q/jobs/adds/MemoryUsage" '^[4-9]'
    open_gate g
    assert_ends adds completed
    assert_usage adds 4 9
    submit "RequestMemory=64 Name=fills dd if=/dev/zero of=$file bs=1M count=512"
    assert_held_for_memory fills
}

spike_before_exit_counts() {
    submit 'RequestMemory=512 Name=roomy sleep 1; hog 200'
    assert_ends roomy completed
    # Without a cgroup, what bash had mapped of files is taken off the peak that the kernel reports.
    assert_usage roomy 197 220
}

spike_before_exit_is_held() {
    # Polling cannot prove a spike of huge pages, so there the peak has to last.
    local seconds=0
    if [ "$(status_of enforce)" = poll ] && has /sys/kernel/mm/transparent_hugepage/enabled '\[always'; then
        seconds=999
    fi
    submit "RequestMemory=100 Name=tight sleep 1; hog 200 $seconds"
    assert_held_for_memory tight
}

swap_is_no_way_round() {
    [ "$(wc -l </proc/swaps)" -gt 1 ] || skip "this machine has no swap; make check-cgroup2 has"
    submit 'RequestMemory=64 Name=big hog 256 999'
    assert_held_for_memory big
}

shared_pages_count_once() {
    submit 'RequestMemory=160 Name=family hog -f 10 100 2'
    assert_ends family completed
    assert_usage family 100 125
}

reserved_memory_is_free() {
    submit 'RequestMemory=64 Name=sparse hog -r 8192 -g g 10'
    eventually test -e g.reached
    put "$Q/jobs/sparse/ctl" evict
    eventually reads "$Q/jobs/sparse/NumJobStarts" 2
    open_gate g
    assert_ends sparse completed
    assert_usage sparse 10 19
    assert_between "$(value sparse ImageSize)" $((8 << 20)) $((9 << 20))
}

nothing_outlives_the_job() {
    # shellcheck disable=SC2016 # the job's shell expands it
    submit 'Name=leaver (setsid sleep 999 & echo $! >daemon); sleep 999 & echo $! >child'
    assert_ends leaver completed
    is_gone "$(cat daemon)" || fail "a daemon outlived its job"
    is_gone "$(cat child)" || fail "a child outlived its job"
}

daemonised_memory_counts() {
    submit 'RequestMemory=64 Name=daemon (setsid hog 40 999 &); hog 40 999'
    assert_held_for_memory daemon
}

only_a_real_overrun_raises_the_request() {
    submit 'RequestMemory=64 OnMemoryExceeded=grow Name=code exit 137'
    # shellcheck disable=SC2016 # the job's shell expands it
    submit 'RequestMemory=64 OnMemoryExceeded=grow Name=signal kill -9 $$'
    for job in code signal; do
        assert_ends $job failed
        assert_reads "$Q/jobs/$job/RequestMemory" 64
        assert_reads "$Q/jobs/$job/NumJobStarts" 1
    done
}

every_run_has_the_newest_limit() {
    submit 'RequestMemory=100 Name=job ulimit -v >address_space; exec sleep 999'
    for request in $(seq 101 $((100 + ${ROUNDS:-100}))); do
        put "$Q/jobs/job/ctl" hold
        put "$Q/jobs/job/RequestMemory" "$request"
        put "$Q/jobs/job/ctl" release
        await job running
        assert_has "$Q/jobs/job/limits" "^memory_mib $request\$"
        case $(status_of enforce) in
        cgroup*) eventually has "$Q/jobs/job/limits" "^backstop_mib $((request + 32))\$" ;;
        rlimit) eventually reads address_space $((request * 1024)) ;;
        esac
    done
}

# inherits_nothing_under MODE
inherits_nothing_under() {
    (trap '' PIPE && DAEMONS_OWN=1 mount_enforcing "$1" 7</dev/null)
    # shellcheck disable=SC2016 # the job's shell expands it
    submit 'Name=job env >env; grep SigIgn /proc/self/status; ls /proc/$$/fd'
    assert_ends job completed
    assert_lacks env DAEMONS_OWN
    assert_reads "$Q/jobs/job/stdout" $'SigIgn:\t0000000000000000\n0\n1\n2'
}

growth_is_unnoticed() {
    submit 'RequestMemory="Max(100, MemoryUsage)" Name=fast hog 400'
    assert_ends fast completed
    truncate -s 400M holes
    submit 'RequestMemory="Max(100, MemoryUsage)" Name=gulp hog -i holes 400 1'
    assert_ends gulp completed
    for job in fast gulp; do
        assert_reads "$Q/jobs/$job/NumJobStarts" 1
        assert_usage $job 400 440
    done
}

suspension_keeps_the_work() {
    submit 'RequestMemory=32 OnMemoryExceeded=suspend Name=big hog -g g 150'
    assert_ends big suspended
    put "$Q/jobs/big/RequestMemory" 200
    open_gate g
    assert_ends big completed
    assert_reads "$Q/jobs/big/NumJobStarts" 1
}

need_x86_64() { [ "$(uname -m)" = x86_64 ] || skip "interrupted calls are finished on x86-64 only"; }

a_pause_cuts_no_read_short() {
    need_x86_64
    submit 'RequestMemory=16 OnMemoryExceeded=suspend Name=job dd if=/dev/zero bs=300M count=1 | { gate g; wc -c; }'
    assert_ends job suspended
    put "$Q/jobs/job/RequestMemory" 400
    open_gate g
    assert_ends job completed
    assert_reads "$Q/jobs/job/stdout" $((300 << 20))
}

# Leaves the job `job` in the middle of a write() to a pipe, until the gate g opens.
pause_twice_in_a_write() {
    need_x86_64
    submit 'Name=job gush 4 | { dd bs=1 count=1; gate g; cat; } >out'
    eventually test -e g.reached
    for verb in suspend continue suspend continue; do put "$Q/jobs/job/ctl" $verb; done
}

a_pause_cuts_no_write_short() {
    pause_twice_in_a_write
    open_gate g
    assert_ends job completed
    gush 4 | cmp - out
}

a_write_that_was_paused_still_takes_signals() {
    pause_twice_in_a_write
    put "$Q/jobs/job/ctl" 'signal TERM'
    assert_ends job failed
    assert_reads "$Q/jobs/job/ExitSignal" 15
}
