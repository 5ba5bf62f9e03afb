# shellcheck shell=bash
# How soon a job starts, on an empty machine and after its parent in a DAG.

count=$(scaled 50) few=$(scaled 15)

start_median_ms() { times_over "$count" start_ms "$1" wait_for_all | percentile 50; }

cold_median_ms() { times_over "$few" after_a_pause start_ms "$1" wait_for_all | percentile 50; }

# A plain line starts no shell, but one with a `;` does.
submit_shell_line() { submit_line "$*;"; }

submit_description() { printf 'executable = %s\narguments = %s\nqueue\n' "$1" "$2" >"$Q/submit"; }

# Each gap includes the parent's whole run, which is a few system calls.
handover_median_ms() {
    : >stamps
    put "$Q/dag" "$PWD/chain.dag"
    wait_for_all >/dev/null
    assert_lines "$count" . stamps
    awk 'NR > 1 {print ($1 - last) / 1e3} {last = $1}' stamps | percentile 50
}

round() {
    new_tree quiet
    sample start start_median_ms submit_line
    sample shell start_median_ms submit_shell_line
    sample direct start_median_ms submit_description
    sample handover handover_median_ms
    sample cold cold_median_ms submit_description
    drop_tree
    ask task-spooler latency "$count"
    sample their-shell peer task-spooler shell_latency "$count"
    sample their-cold peer task-spooler cold_latency "$few"
}

printf '%s\n' "executable = $PROGRAMS/stamp" "arguments = $PWD/stamps" queue >stamp.sub
seq "$count" | awk '{print "JOB n" $1, "stamp.sub"} NR > 1 {print "PARENT n" $1 - 1, "CHILD n" $1}' >chain.dag
rounds 9 round
for peer in pueue Slurm HTCondor; do ask $peer latency 7; done

compare "submit to first instruction, through \`submit\`" ' ms' direct task-spooler task-spooler '<= 1.2'
compare 'the same after a pause' ' ms' cold task-spooler their-cold '<= 1.2'
compare "through \`run\`" ' ms' start task-spooler task-spooler '<= 1.2'
compare_with_slow_peers ' ms' start
compare 'a line that needs bash' ' ms' shell "task-spooler running \`bash -c\`" their-shell '<= 1.2'
compare "a DAG parent's end to its child's start" ' ms' handover "task-spooler's start" task-spooler '<= 1'
