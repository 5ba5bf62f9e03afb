# shellcheck shell=bash
# Orders and holds that must not leave a job where it was.
. tests/lib.sh

test_a_rerun_while_the_old_run_stops_keeps_its_claim_and_forgets_its_usage() {
    mount_tree
    id=$(submit 'RequestMemory=200 trap "" TERM; [ -e a.open ] || hog -g a 60')
    eventually has "$Q/jobs/$id/MemoryUsage" '^[6-9][0-9]$'
    printf 'hold %s\nrerun %s\nset RequestMemory=30 %s\n' "$id" "$id" "$id" >orders
    cp orders "$Q/ctl"
    assert_reads "$Q/jobs/$id/MemoryProvisioned" 200
    open_gate a
    assert_ends "$id" completed
    assert_between "$(cat "$Q/jobs/$id/MemoryUsage")" 0 30
}

test_why_gives_the_cure_for_a_time_limit_and_a_periodic_hold() {
    mount_tree
    slow=$(submit 'AllowedExecuteDuration=1 gate a')
    barred=$(submit 'PeriodicHold=true true')
    assert_ends "$slow" held
    assert_has "$Q/jobs/$slow/why" 'echo 2 > .*/AllowedExecuteDuration'
    grep '^ *echo ' "$Q/jobs/$barred/why" | sh -e
    assert_ends "$barred" completed
}
