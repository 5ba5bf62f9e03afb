# shellcheck shell=bash
# Parking in swap. `make check-cgroup2` has some, and runs these as an ordinary user.
. tests/park-lib.sh

# kib_of KEY: of the hog
kib_of() { awk -v key="$1:" '$1 == key {print $2}' "/proc/$(cat pid)/status"; }

test_a_job_goes_to_swap_and_comes_back() {
    mount_parking swap
    # shellcheck disable=SC2016 # the job's shell expands it
    start 'hog -g one 160 & echo $! >pid; wait $! && hog -g two 160' one
    assert_eq "$(kib_of VmSwap)" 0
    park j
    assert_between "$(kib_of RssAnon)" 0 8000
    assert_between "$(kib_of VmSwap)" 155000 170000
    kill -9 "$(status_of pid)"
    mount_again
    is_parked j
    unpark j
    open_gate one
    eventually test -e two.reached
    local cgroup
    cgroup=$(sed -n 's/^cgroup //p' "$Q/jobs/j/limits")
    assert_eq "$(cat "$cgroup/memory.swap.max" 2>/dev/null || cat "$cgroup/memory.swappiness")" 0
    open_gate two
    assert_ends_in_first_run completed
    assert_between "$(cat "$Q/jobs/j/MemoryUsage")" 160 170
}

test_a_job_in_swap_can_be_removed() {
    mount_parking swap
    start 'hog -g one 32' one
    park j
    put "$Q/jobs/j/ctl" remove
    assert_ends j removed
    assert_eq "$(processes_of_job)" ""
}

test_without_a_cgroup_status_says_so() {
    configure <<<'memory = { enforce = "poll"; parking = "swap"; };'
    mount_tree
    assert_eq "$(status_of parking)" none
    assert_has "$Q/status" '^parking_reason .*only if it has a cgroup'
}
