# shellcheck shell=bash
# A pause holds, and either leaves every system call whole or says that it may not have.
. tests/enforce-lib.sh

is_still() {
    local before
    before=$(cat "/proc/$1"/task/*/schedstat)
    sleep 0.1
    [ "$(cat "/proc/$1"/task/*/schedstat)" = "$before" ]
}
moves() { ! is_still "$1"; }

# pause_twice COMMAND: and lets the job `job` end
pause_twice() {
    need_x86_64
    submit "Name=job echo \$\$ >pid; $1"
    eventually test -e g.reached
    for _ in 1 2; do
        put "$Q/jobs/job/ctl" suspend
        eventually is_still "$(pgrep -x blocked -s "$(cat pid)")"
        put "$Q/jobs/job/ctl" continue
        eventually moves "$(pgrep -x blocked -s "$(cat pid)")"
    done
    open_gate g
    assert_ends job completed
}

calls_stay_whole() {
    submit 'Name=other gate g2'
    pause_twice "awk 1 $Q/wait/other & blocked; touch g2.open; wait \$!"
    assert_reads "$Q/jobs/job/stdout" completed
    assert_reads "$Q/jobs/job/RunWarning" undefined
}

test_calls_stay_whole() { under auto calls_stay_whole; }
test_poll_calls_stay_whole() { under poll calls_stay_whole; }

test_a_call_that_cannot_be_finished_is_warned_of() {
    mount_tree
    pause_twice 'blocked recvmsg_with_control'
    assert_reads "$Q/jobs/job/stdout" recvmsg_with_control
    assert_has "$Q/jobs/job/RunWarning" 'cut short a system call of blocked'
    assert_has "$Q/jobs/job/why" '^Warning: a pause may have cut short'
}

# holds_against_sigcont [COMMAND THAT THE JOB STARTS WITH]
holds_against_sigcont() {
    local size
    need_x86_64
    submit "Name=job ${1:-:}; echo \$\$ >pid; until [ -e g.open ]; do echo >>beats; sleep 0.01; done"
    eventually test -s beats
    put "$Q/jobs/job/ctl" suspend
    eventually is_still "$(cat pid)"
    size=$(wc -c <beats)
    for _ in 1 2 3 4 5; do
        kill -CONT -- "-$(cat pid)"
        sleep 0.04
    done
    assert_eq "$(wc -c <beats)" "$size"
    open_gate g
    put "$Q/jobs/job/ctl" continue
    assert_ends job completed
}

test_a_pause_holds_against_sigcont() { under auto holds_against_sigcont; }
test_poll_a_pause_holds_against_sigcont() { under poll holds_against_sigcont; }

test_a_pause_holds_a_process_that_left_its_cgroup() {
    mount_tree
    need_cgroups
    holds_against_sigcont "$(leave_cgroup)"
}
