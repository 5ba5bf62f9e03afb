# shellcheck shell=bash
# Submitting from a shell loop, while both slots are taken.

count=$(scaled 500)

round() {
    new_tree loop
    submit_line RequestCpus=2 sleep 600
    sample jobfs per_second "$count" times_over "$count" submit_line /bin/true
    assert_eq "$(status_of idle)" "$count"
    remove_all
    drop_tree
    ask task-spooler submits "$count"
}

rounds 9 round
ask pueue submits "$(scaled 50)" 2
ask Slurm submits "$(scaled 50)" 2
ask HTCondor submits "$(scaled 25)" 2

compare "\`echo … > run\` from a shell loop" /s jobfs task-spooler task-spooler '>= 3.5'
compare_with_slow_peers /s jobfs
