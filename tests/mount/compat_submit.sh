# shellcheck shell=bash
# shellcheck disable=SC2016 # $(...) is the submit language's
# condor_submit and condor_wait, and how the commands are started.
. tests/compat-lib.sh

describe() { printf '%s\n' "$@" >job.sub; }

test_prints_what_scripts_parse() {
    mount_tree
    describe 'executable = /bin/true' 'queue 3'
    assert_prints $'Submitting job(s)...\n3 job(s) submitted to cluster 1.' condor_submit job.sub
    assert_prints '2.0 - 2.2' condor_submit -terse job.sub
    assert_prints '3.0 - 3.2' condor_submit -t <job.sub
    assert_prints '4.0 - 4.2' condor_submit - --terse <job.sub
    assert_ends 4.2 completed
}

test_takes_lines_from_the_command_line() {
    mount_tree
    describe 'executable = /bin/echo' 'arguments = $(word) $(x)' 'priority = 1' 'hold = true'
    condor_submit word=hello job.sub -a 'priority = 7' -batch-name 'a "b" $(c)' -queue x in p q
    assert_prints $'hello p 7 a "b" $(c)\nhello q 7 a "b" $(c)' \
        condor_q -af Arguments JobPrio JobBatchName
    assert_prints '2.0 - 2.4' condor_submit -terse job.sub -append 'queue 5'
    assert_prints '3.0 - 3.1' condor_submit -terse job.sub -q 2
}

test_refuses_what_cannot_run() {
    mount_tree
    describe 'executable = missing' queue
    assert_rejects "Executable file $WORK/missing does not exist" condor_submit job.sub
    mkdir run0
    describe 'executable = /bin/true' 'initialdir = run$(Process)' 'queue 2'
    assert_rejects "No such directory: $WORK/run1" condor_submit job.sub
    describe 'executable = /bin/true' 'log = logs/$(Cluster).log' queue
    assert_rejects "No such directory: $WORK/logs" condor_submit job.sub
    describe 'executable = /bin/true' 'request_memory = 4X' queue
    assert_rejects 'ERROR: .*2' condor_submit job.sub
    describe 'executable = /bin/true' queue
    assert_rejects 'conflicts' condor_submit job.sub -queue 5
    assert_rejects 'nothing.sub: No such file' condor_submit nothing.sub
    assert_rejects 'both a and b' condor_submit a b
    assert_eq "$(ls "$Q/jobs")" ''

    describe 'executable = missing' 'hold = true' queue
    assert_exits 0 condor_submit -disable job.sub
    assert_exits 0 condor_submit job.sub transfer_executable=false
}

test_warns_on_stderr() {
    mount_tree
    describe 'executable = /bin/true' 'request_memroy = 1G' queue
    assert_eq "$(condor_submit -terse job.sub 2>warnings)" '1.0 - 1.0'
    assert_has warnings '^WARNING: .*request_memroy'
}

test_runs_a_description_s_command_once() {
    mount_tree
    printf '#!/bin/sh\necho ran >>count; echo a; echo b\n' >items
    chmod +x items
    describe 'executable = /bin/true' 'queue x from ./items |'
    assert_prints '1.0 - 1.1' condor_submit -terse job.sub
    assert_reads count ran
}

test_every_command_starts_from_anywhere_and_refuses_unknown_flags() {
    local tool
    mount_tree
    for tool in "$BUILD"/compat/*; do
        assert_rejects 'flag -bogus is not supported' env PATH="$BUILD/compat" "${tool##*/}" -bogus
        assert_exits 0 "$tool" -help
        assert_said "^Usage: ${tool##*/} "
    done
    ln -s "$BUILD/compat/condor_q" q
    assert_exits 0 ./q
    assert_rejects 'requires another argument' condor_q -constraint
    assert_rejects 'no jobfs answers' env JOBFS="$WORK" condor_q
}

test_waits_on_the_log_straight_after_submitting() {
    mount_tree
    describe "executable = $(command -v gate)" "arguments = $WORK/go\$(Process)" 'log = job.log' \
        'queue 2'
    condor_submit job.sub
    assert_has job.log '^000 \(001\.001\.000\)'
    assert_rejects '^Time expired\.$' condor_wait -wait 0 job.log
    open_gate go1
    assert_prints 'All jobs done.' condor_wait job.log 1.1
    assert_prints 'Specifed number of jobs (1) done.' condor_wait -num 1 job.log
    assert_rejects 'Time expired' condor_wait -wait 1 job.log 1
    timeout "$DEADLINE" condor_wait job.log >waited &
    open_gate go0
    wait $!
    assert_reads waited 'All jobs done.'
    assert_reads "$Q/jobs/1.0/state" completed

    rm go0.open
    condor_submit job.sub
    assert_rejects 'Time expired' condor_wait -wait 0 job.log
    condor_rm 2
    assert_exits 0 condor_wait -status job.log 2.0
    assert_said '^2\.0\.0 aborted$'
}

test_wait_reads_a_job_s_own_log_and_refuses_other_files() {
    mount_tree
    submit 'exit 3' >/dev/null
    assert_exits 0 condor_wait -echo "$Q/jobs/1.0/log"
    assert_said '^005 \(001\.000\.000\)'
    sed 's/$/\r/' "$Q/jobs/1.0/log" >crlf
    assert_exits 0 condor_wait -num 1 crlf
    assert_rejects "Couldn't open nothing" condor_wait nothing
    printf 'some\ntext\n...\n' >text
    assert_rejects 'no job event log' condor_wait text
    assert_rejects 'greater than zero' condor_wait -num 0 text
    assert_rejects "Couldn't understand job number" condor_wait text one
    assert_rejects 'whole number' condor_wait -wait soon text
}

test_wait_outlasts_a_retry() {
    mount_tree
    describe "shell = mkdir $WORK/tried && exit 1; exec $(command -v gate) $WORK/go" \
        'max_retries = 1' 'log = job.log' queue
    condor_submit job.sub
    timeout "$DEADLINE" condor_wait job.log >waited &
    eventually reads "$Q/jobs/1.0/NumJobStarts" 2
    assert_reads waited ''
    open_gate go
    wait $!
    assert_reads "$Q/jobs/1.0/state" completed
}
