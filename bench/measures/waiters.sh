# shellcheck shell=bash
# Blocked readers of wait/: their cost must not grow with the jobs that they wait for.

wake_all() {
    put "$Q/jobs/one/ctl" remove
    wait "$crowd"
}

# gather SELECTOR: returns once all the waiters are blocked
gather() {
    rm -f opened
    mkfifo opened
    "$PROGRAMS/reader" crowd removed "$Q/wait/$1" "$THOUSAND" >opened &
    crowd=$!
    read -r _ <opened
}

none_open() { [ "$(status_of open_files)" -le 1 ]; }

# crowd_on COUNT SELECTOR
crowd_on() {
    local before_mib
    use "$1"
    before_mib=$(daemon_mib VmRSS)
    sample "$2-$1" seconds gather "$2"
    sample "memory-$1" calculate "($(daemon_mib VmRSS) - $before_mib) * 1024 / $THOUSAND"
    assert_between "$(status_of open_files)" "$THOUSAND" $((THOUSAND + 1))
    kill "$crowd"
    wait "$crowd" || true
    eventually none_open
}

round() {
    local count
    for count in "$THOUSAND" "$HUGE"; do
        crowd_on "$count" 1
        crowd_on "$count" all
    done
    submit_line 'Name=one Requirements=false true'
    gather one
    sample wake seconds wake_all
}

for count in "$THOUSAND" "$HUGE"; do full_tree "$count" "$count"; done
rounds 3 round

compare "block $THOUSAND waiters on \`wait/CLUSTER\` of $HUGE jobs" ' s' "1-$HUGE" "$THOUSAND jobs" "1-$THOUSAND" '<= 2'
compare "on \`wait/all\`" ' s' "all-$HUGE" "$THOUSAND jobs" "all-$THOUSAND" '<= 2'
report "the daemon's memory for each waiter" ' KiB' "memory-$HUGE"
report "wake $THOUSAND waiters on one job" ' s' wake
