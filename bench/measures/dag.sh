# shellcheck shell=bash
# A DAG of 100,000 nodes, in layers of 100 with two parents each. One node in 100 runs a program;
# the others are NOOP, so that the figure is the DAG's own cost and not that of starting jobs.

write_dag() {
    awk -v count="$1" 'BEGIN {
        for (i = 0; i < count; i++) print "JOB n" i, "stamp.sub", (i % 100 ? "NOOP" : "")
        for (i = 100; i < count; i++) print "PARENT n" i - 100, "n" i - i % 100 - 100 + (i + 1) % 100, "CHILD n" i
    }' >layers.dag
}

finish_dag() {
    local id
    { echo "$PWD/layers.dag" >&3 && read -r id <&3; } 3<>"$Q/dag"
    cat "$Q/wait/$id"
}

run_dag() {
    : >stamps
    write_dag "$1"
    new_tree dag
    sample "time-$1" seconds finish_dag
    assert_reads output completed
    assert_lines $((($1 + 99) / 100)) . stamps
    sample "peak-$1" daemon_mib VmHWM
    drop_tree
}

small=$(scaled 10000)
printf '%s\n' "executable = $PROGRAMS/stamp" "arguments = $PWD/stamps" queue >stamp.sub
round() { for count in "$small" "$LARGE" "$small"; do run_dag "$count"; done; }
rounds 1 round

compare "run a DAG of $LARGE nodes" ' s' "time-$LARGE" "$small nodes" "time-$small" '<= 12'
compare "the daemon's peak memory meanwhile" ' MiB' "peak-$LARGE" "$small nodes" "peak-$small" '<= 12'
