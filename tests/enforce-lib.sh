# shellcheck shell=bash
# Memory cases that more than one way to enforce must get right. Each needs a mounted tree.
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# mount_enforcing MODE [OPTION...]
mount_enforcing() {
    configure <<<"machine = { cpus = 4; memory = \"2G\"; }; memory = { enforce = \"$1\"; };"
    mount_tree "${@:2}"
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

spike_before_exit_counts() {
    submit 'RequestMemory=512 Name=roomy sleep 1; hog 200'
    # Polling cannot prove a spike of huge pages, so there the peak has to last.
    local seconds=0
    [ "$(status_of enforce)" != poll ] || seconds=999
    submit "RequestMemory=100 Name=tight sleep 1; hog 200 $seconds"
    assert_ends roomy completed
    assert_usage roomy 200 220
    assert_held_for_memory tight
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

nothing_escapes() {
    # shellcheck disable=SC2016 # the job's shell expands it
    submit 'Name=leaver (setsid sleep 999 & echo $! >pid); sleep 999 & echo done'
    assert_ends leaver completed
    is_gone "$(cat pid)" || fail "a process outlived its job"
    submit 'RequestMemory=64 Name=daemon (setsid hog 100 999 &); sleep 999'
    assert_held_for_memory daemon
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
