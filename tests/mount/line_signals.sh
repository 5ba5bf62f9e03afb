# shellcheck shell=bash disable=SC2016 # the job's shell expands them
# A line whose program dies of a signal that it caught must not go on as if its work were done.
. tests/lib.sh

# program NAME TRAP: it is ready when NAME.up exists
program() {
    printf '%s\n' '#!/bin/bash' "trap '$2' INT TERM" "touch $1.up" \
        'for _ in {1..600}; do sleep 0.1; done' >"$1"
    chmod +x "$1"
}

test_a_program_that_tidies_up_and_dies_ends_the_line() {
    mount_tree
    mkfifo endless
    local line id writer
    for line in 'sort endless | uniq' 'sort endless; true' '(sort endless; touch went-on) | cat'; do
        id=$(submit "$line; touch went-on")
        # sort sets its handlers before it opens its input.
        exec {writer}>endless
        echo 'signal TERM' >"$Q/jobs/$id/ctl"
        assert_ends "$id" failed
        assert_reads "$Q/jobs/$id/ExitSignal" 15
        exec {writer}>&-
    done
    [ ! -e went-on ]
}

test_so_does_one_that_exits_with_128_plus_the_signal() {
    mount_tree
    program app 'echo tidied; exit 130'
    submit 'Name=job ./app | cat; touch went-on'
    eventually test -e app.up
    echo 'signal INT' >"$Q/jobs/job/ctl"
    assert_ends job failed
    assert_reads "$Q/jobs/job/ExitSignal" 2
    assert_reads "$Q/jobs/job/stdout" tidied
    [ ! -e went-on ]
}

test_a_line_goes_on_after_a_program_that_ends_well() {
    mount_tree
    program app 'echo saved; exit 0'
    local signal
    for signal in INT TERM; do
        submit "Name=$signal ./app | cat; echo next"
        eventually rm app.up
        echo "signal $signal" >"$Q/jobs/$signal/ctl"
        assert_ends $signal completed
        assert_reads "$Q/jobs/$signal/stdout" $'saved\nnext'
    done
}

test_a_line_with_its_shells_pid_keeps_its_status() {
    mount_tree
    submit 'Name=cut echo $$ &&'
    submit 'Name=own echo $$; sh -c "exit 3"'
    assert_ends cut failed
    assert_ends own failed
    assert_reads "$Q/jobs/own/ExitCode" 3
}
