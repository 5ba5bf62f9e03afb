# shellcheck shell=bash
# Walking a large tree.
. tests/lib.sh

# queue_idle COUNT
queue_idle() {
    mount_tree
    echo drain >"$Q/slots/slot1/ctl"
    yes true | head -n "$1" >lines
    dd if=lines of="$Q/run" bs=64k status=none
}

few_inodes() { [ "$(status_of inodes)" -le 21000 ]; }

test_removing_while_listing_sees_each_job_once() {
    queue_idle 50000
    # A sync for each job would take minutes: one in a hundred goes, with those just listed.
    python3 - "$Q/jobs" <<'END'
import os, sys
seen = []
for entry in os.scandir(sys.argv[1]):
    seen.append(entry.name)
    if len(seen) <= 1000 or len(seen) % 100 == 0:
        os.rmdir(entry.path)
assert seen == [f"{n}.0" for n in range(1, 50001)], len(seen)
END
    assert_eq "$(ls "$Q/where/ClusterId == 49999")" 49999.0
    assert_eq "$(wc -l <"$Q/queue")" $(($(status_of idle) + 1))
}

test_crawlers_end_and_change_nothing() {
    queue_idle "${CRAWLED_JOBS:-600}"
    assert_eq "$(jq length "$Q/queue.json")" "$(status_of idle)"
    before=$(cat "$Q/queue" "$Q/error" && readlink "$Q/last" && status_of last_event)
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
    # What was in use has outlasted the clearing out.
    eventually /bin/pwd
    echo 'hold 2.0' >"$Q/ctl"
    wait $!
}
