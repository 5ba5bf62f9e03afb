# shellcheck shell=bash
# Jobs that do nothing, from the first submit to the last finish.

count=$(scaled 1500)

# xargs fails if any of them does.
bare() { seq "$count" | xargs -P2 -n1 /bin/true; }

finish_lines() {
    cat lines >"$Q/run"
    wait_for_all
}

round() {
    sample xargs per_second "$count" bare
    new_tree file
    sample file throughput "$count"
    drop_tree
    ask task-spooler throughput "$(scaled 500)"

    new_tree lines
    sample lines per_second "$count" finish_lines
    assert_lines "$count" '^completed$'
    drop_tree
}

times_over "$count" echo /bin/true >lines
rounds 9 round
ask pueue throughput "$(scaled 20)"
ask Slurm throughput "$(scaled 12)"
ask HTCondor throughput "$(scaled 100)" 3

compare "$count \`/bin/true\` jobs from a submit file" /s file 'xargs -P2' xargs '>= 0.65'
compare '' /s file task-spooler task-spooler '>= 1.5'
compare_with_slow_peers /s file
compare "the same through \`run\`" /s lines 'xargs -P2' xargs '>= 0.65'
