# shellcheck shell=bash
# What a finished run was given stays on record.
. tests/lib.sh

record() {
    grep -w a "$Q/history" | tr -s ' '
    jq -c '.[] | [.RequestMemory, .RequestCpus, .Arguments, .Out]' "$Q/history.json"
}

test_history_shows_a_run_as_it_ran() {
    mount_tree
    assert_ends "$(submit 'Name=a RequestCpus=3 +Input=x echo first')" completed
    before=$(record)
    assert_fails test -e "$Q/jobs/a/given"
    for edit in 'command=echo second' 'command=echo third' RequestMemory=1 RequestCpus=1 Out=x \
        +Input=y +Label=good env=A=b; do
        put "$Q/jobs/a/${edit%%=*}" "${edit#*=}"
    done
    assert_eq "$(record)" "$before"
    assert_eq "$(jq -r '.[].Label' "$Q/history.json")" good
    assert_has "$Q/jobs/a/given" $'^1\tInput\t"x"$'
    assert_has "$Q/jobs/a/given" $'^1\tenv\t'
    rmdir "$Q/jobs/a"
    assert_eq "$(record)" "$before"
}

test_earlier_runs_stay_on_record_after_a_rerun() {
    mount_tree
    assert_ends "$(submit 'Name=a echo run 1')" completed
    for run in $(seq 2 13); do
        put "$Q/jobs/a/command" "echo run $run"
        put "$Q/jobs/a/ctl" rerun
        assert_ends a completed
    done
    assert_has "$Q/history" 'echo run 13$'
    assert_eq "$(sed -n 's/^\([0-9]*\)\tArguments.*run \1.*/\1/p' "$Q/jobs/a/given" | xargs)" "$(seq 3 12 | xargs)"
}
