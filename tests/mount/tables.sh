# shellcheck shell=bash
# Tables and JSON listings that take more than one slice.
. tests/lib.sh

# long_queue COUNT
long_queue() {
    mount_tree
    # shellcheck disable=SC2016 # a macro of the submit language
    printf '%s\n' 'executable = /bin/true' 'requirements = false' '+Tag = "all"' \
        'arguments = $(Process)' "queue $1" >"$Q/submit"
}

test_states_are_merged_in_the_order_of_ids() {
    long_queue 3000
    put "$Q/ctl" 'hold where ProcId % 7 == 3 || ProcId == 2999'
    seq 0 2999 | awk '{print "1." $1, ($1 % 7 == 3 || $1 == 2999 ? "held" : "idle")}' >wanted
    awk 'NR > 1 {print $1, $4}' "$Q/queue" | cmp - wanted
    jq -r '.[] | .JobId + " " + .State' "$Q/queue.json" | cmp - wanted
    # `read` seeks back after each line, also across the end of a slice.
    while read -r id _ _ state _; do echo "$id $state"; done <"$Q/queue" | tail -n +2 | cmp - wanted
}

test_a_seek_far_ahead_is_answered() {
    long_queue 3000
    cat "$Q/queue.json" >whole
    dd if="$Q/queue.json" iflag=skip_bytes,nonblock skip=$(($(wc -c <whole) - 50)) bs=4k status=none |
        cmp - <(tail -c 50 whole)
}

test_a_job_has_each_attribute_once_and_its_own_value() {
    long_queue 6
    put "$Q/jobs/1.2/+Tag" $'mine } "quoted" \\ \u00e9'
    put "$Q/jobs/1.3/ad" 'Tag = undefined'
    put "$Q/jobs/1.4/ad" 'Tag = {1, -2, [a = ProcId + 1]}'
    put "$Q/jobs/1.5/+Tag" 'x}'
    assert_eq "$(grep -c '^  "Tag":' "$Q/queue.json")" 5
    for proc in {0..5}; do
        assert_eq "$(jq -S ".[$proc] | del(.JobId, .State)" "$Q/queue.json")" \
            "$(jq -S . "$Q/jobs/1.$proc/ad.json")"
        cat "$Q/jobs/1.$proc/ad" && echo
    done >wanted
    "$BUILD/compat/condor_q" -long | diff - wanted
}
