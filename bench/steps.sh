# shellcheck shell=bash
# The life of a long queue, for the measures that compare it with HTCondor's and with a longer one.

# count_lines PATTERN COMMAND...: a million jobs' text is too much to write down
count_lines() { "${@:2}" | grep -c -- "$1"; }

# listing SERIES COUNT PATTERN COMMAND...
listing() {
    sample "$1-$2" seconds count_lines "${@:3}"
    assert_reads output "$2"
}

restart() {
    mount_it
    cat "$Q/jobs/1.$(($1 - 1))/state"
}

# queue_list_restart COUNT: samples the series STEP-COUNT, and leaves the tree mounted
queue_list_restart() {
    local empty_mib
    new_tree long
    empty_mib=$(daemon_mib VmRSS)
    describe_idle_jobs "$1" >idle.sub
    sample "queue-$1" seconds submit_file idle.sub
    assert_eq "$(status_of idle)" "$1"
    sample "queue-peak-$1" daemon_mib VmHWM
    sample "job-bytes-$1" calculate "($(daemon_mib VmRSS) - $empty_mib) * 1048576 / $1"

    forget_peak
    listing table "$1" ' idle ' cat "$Q/queue"
    listing ls "$1" '^1\.' ls -f "$Q/jobs"
    listing json "$1" '"JobId"' cat "$Q/queue.json"
    sample "list-peak-$1" daemon_mib VmHWM

    jobfs unmount "$Q"
    sample "restart-$1" seconds restart "$1"
    assert_reads output idle
    assert_eq "$(status_of idle)" "$1"
    sample "restart-peak-$1" daemon_mib VmHWM
}
