# shellcheck shell=bash
# The memory of jobs that have more to them than an idle one.

# weigh SERIES LINE...: of the submit description
weigh() {
    local empty_mib when
    new_tree "$1"
    empty_mib=$(daemon_mib VmRSS)
    describe_idle_jobs "$LARGE" "${@:2}" >jobs.sub
    # shellcheck disable=SC2046 # a word for each variable
    env -i $(seq -f 'VARIABLE_%g=0123456789012345678901234567890123456789' 40) \
        /bin/cat jobs.sub >"$Q/submit"
    for when in queued restarted; do
        assert_eq "$(($(status_of idle) + $(status_of held)))" "$LARGE"
        sample "$1-$when" calculate "($(daemon_mib VmRSS) - $empty_mib) * 1048576 / $LARGE"
        jobfs unmount "$Q"
        mount_it
    done
    drop_tree
}

round() {
    weigh held 'hold = true'
    weigh policy 'periodic_hold = true'
    # shellcheck disable=SC2016 # a macro of the submit language
    weigh varied 'getenv = true' 'environment = "SEED=$(Process)"'
}

rounds 1 round

report "the daemon's memory for each of $LARGE held jobs" ' B' held-queued '<= 500'
report 'after a restart' ' B' held-restarted '<= 500'
report 'if a policy has held them' ' B' policy-queued '<= 500'
report 'after a restart' ' B' policy-restarted '<= 500'
report "for each of $LARGE that differ in one variable of 41" ' B' varied-queued '<= 1000'
report 'after a restart' ' B' varied-restarted '<= 1000'
