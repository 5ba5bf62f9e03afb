# shellcheck shell=bash
# The attribute Kind, which says what a job is like.
. tests/lib.sh

test_jobs_of_a_kind_learn_from_each_other_whatever_their_commands() {
    mount_tree
    jobfs run -n first --kind large sh -c 'head -c 60M /dev/zero | tail -n 1 | sleep 0.6'
    assert_ends first completed
    assert_reads "$Q/jobs/first/Kind" large
    printf 'executable = /bin/true\nkind = large\nhold = true\nqueue\n' >"$Q/submit"
    assert_reads "$Q/jobs/2.0/Kind" large
    assert_between "$(cat "$Q/jobs/2.0/RequestMemory")" 60 90

    submit 'Name=small Kind=small true'
    assert_ends small completed
    put "$Q/jobs/2.0/Kind" small
    assert_reads "$Q/jobs/2.0/RequestMemory" 16
    assert_reads "$Q/jobs/2.0/+Kind" small
}

test_kind_is_still_a_custom_attribute_and_a_macro() {
    mount_tree
    submit 'Name=j +Kind=5 true'
    assert_has "$Q/jobs/j/ad" '^Kind = 5$'
    assert_eq "$(cd "$Q/jobs/j" && echo ./*Kind)" ./+Kind
    assert_reads "$Q/jobs/j/Kind" 5
    assert_ends j completed
    rm "$Q/jobs/j/+Kind"
    assert_reads "$Q/jobs/j/Kind" undefined
    printf '%s\n' 'executable = /bin/echo' 'kind = x' "arguments = \$(kind)" queue >"$Q/submit"
    assert_reads "$Q/jobs/2.0/Kind" undefined
}

test_a_waiting_job_is_not_held_back_by_an_outdated_guess() {
    mount_tree --memory 300
    printf '%s\n' 'Name=first Kind=k gate first' 'Name=a Kind=k gate a' 'Name=b Kind=k gate b' >"$Q/run"
    assert_reads "$Q/jobs/b/RequestMemory" 256
    assert_reads "$Q/jobs/b/state" idle
    submit 'Name=other JobPrio=1 RequestMemory=100 gate other'
    open_gate first
    await other running
    await a running
    await b running
}
