# shellcheck shell=bash
# Walking a large tree. The full sizes take minutes:
#   LISTED_JOBS=50000 CRAWLED_JOBS=10000 TEST_TIMEOUT=1800 make test TESTS=crawl
. tests/lib.sh

LISTED_JOBS=${LISTED_JOBS:-3000}
CRAWLED_JOBS=${CRAWLED_JOBS:-600}

# queue_idle COUNT
queue_idle() {
    mount_tree
    echo drain >"$Q/slots/slot1/ctl"
    yes true | head -n "$1" >lines
    dd if=lines of="$Q/run" bs=64k status=none
}

few_inodes() { [ "$(status_of inodes)" -le 21000 ]; }

peak_mib() { awk '/^VmHWM/ { print int($2 / 1024) }' "/proc/$(status_of pid)/status"; }

test_removing_while_listing_sees_each_job_once() {
    queue_idle "$LISTED_JOBS"
    assert_eq "$(ls "$Q/where/ClusterId == $((LISTED_JOBS - 1))")" $((LISTED_JOBS - 1)).0
    assert_eq "$(wc -l <"$Q/queue")" $((LISTED_JOBS + 1))
    python3 - "$Q/jobs" "$LISTED_JOBS" <<'END'
import os, sys
seen = []
for entry in os.scandir(sys.argv[1]):
    seen.append(entry.name)
    os.rmdir(entry.path)
assert seen == [f"{n + 1}.0" for n in range(int(sys.argv[2]))], len(seen)
END
    assert_eq "$(status_of idle)$(ls "$Q/jobs")" 0
}

test_crawlers_end_and_change_nothing() {
    queue_idle "$CRAWLED_JOBS"
    assert_eq "$(jq length "$Q/queue.json")" "$(status_of idle)"
    before=$(cat "$Q/queue" "$Q/error" && readlink "$Q/last" && status_of last_event)
    peak=$(peak_mib)
    cd "$Q/jobs/1.0"
    inotifywait -e close_write "$Q/jobs/2.0/state" >/dev/null 2>"$WORK/watching" &
    eventually has "$WORK/watching" 'Watches established'
    find "$Q" >/dev/null
    du -s "$Q" >/dev/null
    assert_eq "$(grep -rlx true "$Q" | grep -c '/command$')" "$(status_of idle)"
    tar -C "$Q" -c . | tar -xO ./jobs/2.0/state >"$WORK/state"
    assert_eq "${PIPESTATUS[0]} $(cat "$WORK/state")" "0 idle"
    head "$Q"/jobs/1.0/* >/dev/null
    assert_eq "$(cat "$Q/queue" "$Q/error" && readlink "$Q/last" && status_of last_event)" "$before"
    eventually few_inodes
    # A sanitizer holds freed memory back.
    grep -q libasan "/proc/$(status_of pid)/maps" || assert_between "$(peak_mib)" "$peak" $((peak + 24))
    # What was in use has outlasted the clearing out.
    eventually /bin/pwd
    echo 'hold 2.0' >"$Q/ctl"
    wait $!
}
