# shellcheck shell=bash
# The file that `log =` names and a job's `log`, and HTCondor's own readers on both.
. tests/lib.sh

describe() { printf '%s\n' 'getenv = true' "$@" >job.sub && cat job.sub >"$Q/submit"; }

# kinds FILE [JOB]: the events' numbers on one line, without the image size updates
kinds() { grep -E "^[0-9]{3} \(${2:-}" "$1" | cut -c1-3 | grep -v 006 | xargs; }
has_kinds() { [ -e "$1" ] && [ "$(kinds "$1" "${3:-}")" = "$2" ]; }

helpers() { pgrep -P "$1" -f '^jobfs userfile' || true; }
has_helper() { [ -n "$(helpers "$1")" ]; }
has_no_helper() { ! has_helper "$1"; }

# A FIFO that is full, and open on descriptor 7 for as long as the test lasts.
make_stuck() {
    mkfifo "$1"
    exec 7<>"$1"
    dd if=/dev/zero of="$1" bs=4096 oflag=nonblock 2>/dev/null || true
}

# With a configuration of their own, the tools know of no pool.
need_htcondor() {
    [ -n "${HTCONDOR_PREFIX:-}" ] ||
        skip "HTCONDOR_PREFIX is not set; scripts/install-htcondor-tools prints one"
    printf '%s\n' 'NETWORK_INTERFACE = 127.0.0.1' 'NO_DNS = true' 'DEFAULT_DOMAIN_NAME = invalid' \
        'NETWORK_HOSTNAME = localhost' "LOCK = $SCRATCH" "LOCAL_DISK_LOCK_DIR = $SCRATCH" \
        >"$SCRATCH/condor_config"
    export CONDOR_CONFIG=$SCRATCH/condor_config
}

real_wait() { timeout "$DEADLINE" "$HTCONDOR_PREFIX/bin/condor_wait" "$@"; }

# real_events FILE: a line for each event that the Python reader finds
real_events() {
    timeout "$DEADLINE" "$HTCONDOR_PREFIX/bin/python" - "$1" <<'PYTHON'
import sys
import htcondor2

for event in htcondor2.JobEventLog(sys.argv[1]).events(stop_after=0):
    keys = ("ReturnValue", "HoldReasonCode", "MemoryUsage", "Size")
    facts = (f"{key}={event[key]}" for key in keys if key in event)
    print(f"{event.cluster}.{event.proc}", htcondor2.JobEventType(event.type).name, *facts)
PYTHON
}

test_the_file_is_complete_when_wait_answers() {
    mount_tree
    umask 027
    describe 'shell = hog 30 0.3' 'log = job.log' queue
    assert_ends 1.0 completed
    assert_eq "$(kinds job.log)" "000 001 005"
    assert_reads "$Q/jobs/1.0/log" "$(cat job.log)"
    assert_eq "$(stat -c %a job.log)" 640
    assert_ends "$(submit 'UserLog=relative.log true')" completed
    assert_eq "$(kinds relative.log)" "000 001 005"
}

test_many_jobs_share_a_file_in_time_order() {
    mount_tree
    describe 'executable = /bin/true' 'log = all.log' 'queue 40'
    timeout "$DEADLINE" cat "$Q/wait/1" >/dev/null
    for proc in $(seq -f %03g 0 39); do
        assert_eq "$(kinds all.log "001.$proc")" "000 001 005"
        grep -F "(001.$proc." all.log | cut -d' ' -f3,4 | sort -c
    done
    # An end that is heard late keeps its date.
    grep -E '^00[01] ' all.log | cut -d' ' -f3,4 | sort -c
}

test_many_entries_share_one_append() {
    mount_tree
    inotifywait -m -e open,close_write,delete . >seen 2>"$SCRATCH/watching" &
    at_exit kill $!
    eventually has "$SCRATCH/watching" established
    describe 'executable = /bin/true' 'log = all.log' 'requirements = false' 'queue 200'
    eventually has seen 'CLOSE all.log'
    assert_eq "$(grep -c '^000 ' all.log)" 200
    rm all.log
    eventually has seen 'DELETE all.log'
    assert_eq "$(grep -c 'CLOSE all.log' seen)" 1
}

# These entries take three appends, and the FIFO lets them through only as they are read.
test_the_helper_is_reused_and_ends_when_idle() {
    mount_tree
    local daemon helper
    daemon=$(status_of pid)
    make_stuck slow.log
    describe 'executable = /bin/true' 'log = slow.log' 'requirements = false' 'queue 3000'
    eventually has_helper "$daemon"
    helper=$(helpers "$daemon")
    timeout "$DEADLINE" grep -aq '^000 (001.1100' <&7
    assert_eq "$(helpers "$daemon")" "$helper"
    timeout "$DEADLINE" grep -aq '^000 (001.2999' <&7
    exec 7<&-
    eventually has_no_helper "$daemon"
}

test_a_stuck_file_delays_only_its_own_jobs() {
    mount_tree
    make_stuck stuck.log
    describe 'executable = /bin/true' 'log = stuck.log' queue
    describe 'executable = /bin/true' 'log = free.log' queue
    assert_ends 2.0 completed
    await 1.0 completed
    assert_fails timeout 0.3 cat "$Q/wait/1.0"
    timeout 20 jobfs unmount "$Q"

    rm stuck.log
    mount_tree
    assert_ends 1.0 completed
    assert_eq "$(kinds stuck.log)" "000 001 005"
    assert_eq "$(kinds free.log)" "000 001 005"
}

test_a_file_in_the_tree_does_no_harm() {
    mount_tree
    describe 'executable = /bin/true' "log = $Q/wait/events" queue
    describe 'executable = /bin/true' "log = $Q/jobs/1.0/JobPrio" queue
    assert_ends 1.0 completed
    assert_ends 2.0 completed
    assert_has "$Q/jobs/2.0/why" 'log file misses events: .*JobPrio: Invalid argument'
    timeout 20 jobfs unmount "$Q"
}

test_what_a_crash_left_is_written_after_the_restart() {
    mount_tree
    local daemon
    daemon=$(status_of pid)
    make_stuck job.log
    describe 'executable = /bin/true' 'log = job.log' 'queue 2'
    await 1.0 completed
    await 1.1 completed
    kill -KILL "$daemon"
    eventually is_gone "$daemon"
    rm job.log
    mount_tree
    assert_reads "$Q/wait/1" $'completed\ncompleted'
    assert_eq "$(kinds job.log 001.000)" "000 001 005"
    assert_eq "$(kinds job.log 001.001)" "000 001 005"
}

test_why_tells_of_a_file_that_cannot_be_written() {
    mount_tree
    mkfifo unread.log
    for path in missing/job.log unread.log /dev/full; do
        assert_ends "$(submit "UserLog=$path true")" completed
        assert_has "$Q/last/why" "log file misses events: .*$path: No "
    done
}

test_a_deleted_job_is_aborted_in_the_file() {
    mount_tree
    describe 'executable = /bin/true' 'log = job.log' 'requirements = false' 'queue 2'
    rm -r "$Q/jobs/1.0"
    jobfs unmount "$Q"
    mount_tree
    rm -r "$Q/jobs/1.1"
    eventually has_kinds job.log "000 000 009 009"

    describe 'executable = /bin/true' 'log = done.log' queue
    assert_ends 2.0 completed
    rm -r "$Q/jobs/2.0"
    jobfs unmount "$Q"
    assert_eq "$(kinds done.log)" "000 001 005"
}

test_the_file_is_written_as_its_owner() {
    need_root
    chmod 755 "$SCRATCH"
    mkdir -m 777 open
    mount_tree --shared
    for path in open/job.log closed.log; do
        printf '%s\n' 'executable = /bin/true' "log = $path" queue >job.sub
        setpriv --reuid 54321 --regid 54322 --clear-groups sh -c "cat job.sub >$Q/submit"
    done
    assert_ends 1.0 completed
    assert_eq "$(stat -c %u:%g open/job.log)" 54321:54322
    assert_ends 2.0 completed
    assert_has "$Q/jobs/2.0/why" 'closed.log: Permission denied'
    [ ! -e closed.log ]
}

test_the_real_condor_wait_follows_both_logs() {
    need_htcondor
    mount_tree
    describe 'shell = gate go' 'log = job.log' 'queue 2'
    eventually has_kinds job.log "000 000 001 001"
    real_wait job.log >file.out &
    local on_file=$!
    real_wait "$Q/jobs/1.1/log" 1.1 >tree.out &
    local on_tree=$!
    for log in job.log "$Q/jobs/1.0/log"; do
        assert_fails real_wait -wait 1 "$log"
        assert_has "$SCRATCH/output" 'Time expired'
    done
    open_gate go
    wait $on_file
    wait $on_tree
    assert_has file.out 'All jobs done'
    assert_has tree.out 'All jobs done'
}

test_the_real_python_reader_reads_both_logs() {
    need_htcondor
    mount_tree
    describe 'shell = hog 80 1.5; exit 3' 'request_memory = 40' 'log = job.log' queue
    assert_ends 1.0 held
    put "$Q/jobs/1.0/RequestMemory" 200
    assert_ends 1.0 failed
    real_events job.log >events
    assert_eq "$(real_events "$Q/jobs/1.0/log")" "$(cat events)"
    assert_eq "$(cut -d' ' -f2 events | grep -v IMAGE_SIZE | xargs)" \
        "SUBMIT EXECUTE JOB_EVICTED JOB_HELD JOB_RELEASED EXECUTE JOB_TERMINATED"
    assert_has events '^1.0 JOB_HELD HoldReasonCode=34'
    assert_has events '^1.0 IMAGE_SIZE MemoryUsage=[89][0-9] Size=[0-9]{5,6}$'
    assert_has events '^1.0 JOB_TERMINATED ReturnValue=3'
}
