# shellcheck shell=bash disable=SC2016 # the job's shell expands them
# A command means what it would at a bash prompt, and what it leaves behind is not lost unseen.
. tests/lib.sh

script() { printf '%s\n' "${@:2}" >"$1" && chmod +x "$1"; }

# assert_prints LINE TEXT
assert_prints() {
    local id
    id=$(printf '%s\n' "$1" | cat >"$Q/run" && basename "$(readlink "$Q/last")")
    assert_ends "$id" completed
    assert_reads "$Q/jobs/$id/stdout" "$2"
}

# assert_exits LINE STATUS
assert_exits() {
    local id
    id=$(submit "$1")
    assert_ends "$id" failed
    assert_reads "$Q/jobs/$id/ExitCode" "$2"
}

test_a_line_gives_what_bash_gives() {
    mount_tree
    script words '#!/bin/sh' 'printf "<%s>" "$@"'
    script bare 'echo {1..3} &>log; cat log'
    echo 'X=sourced' >settings
    # shellcheck disable=SC2317 # a job calls them
    module() { echo "module $*"; } && uname() { echo mine; }
    export -f module uname
    local line
    while read -r line; do assert_prints "$line" "$(bash -c "$line")"; done <<'END'
./words a  'b c' "d'e"f '' x=y ""
./words "$HOME" ~ {a,b} set* a\ b # comment
./words a &>log; cat log
./bare
source settings; echo $X
set -o pipefail; false | true; echo $?
module load gcc
uname
A=1 printenv A
umask
cat <(echo inner)
END
    assert_reads "$Q/jobs/1.0/Cmd" /bin/sh
    assert_reads "$Q/jobs/4.0/Arguments" "-c ./bare"
}

test_a_program_that_cannot_run_gives_the_shells_status() {
    mount_tree
    script here '#!/bin/sh'
    touch plain
    assert_exits nosuchprogram 127
    assert_has "$Q/jobs/1.0/stderr" 'nosuchprogram: command not found'
    assert_exits here 127
    assert_exits ./plain 126
}

test_a_plain_command_starts_no_shell() {
    mount_tree
    echo 'echo bash' >startup
    BASH_ENV=$WORK/startup assert_prints "expr 'a b'" 'a b'
    BASH_ENV=$WORK/startup assert_prints 'expr a >&1' $'bash\na'
}

test_sh_is_still_sh_where_it_is_named() {
    [ -z "$(/bin/sh -c 'echo $BASH_VERSION')" ] || skip "sh is bash here"
    mount_tree
    jobfs run -n named /bin/sh -c 'echo ${BASH_VERSION:+bash}'
    mkdir "$Q"/jobs/{plain,hashed}
    echo 'echo ${BASH_VERSION:+bash}' >"$Q/jobs/plain/command"
    printf '#!/bin/sh\necho ${BASH_VERSION:+bash}\n' >"$Q/jobs/hashed/command"
    echo 'submit plain hashed' >"$Q/ctl"
    assert_prints 'UsesBash=false echo ${BASH_VERSION:+bash}' ''
    cat "$Q/wait/all"
    assert_reads "$Q/jobs/named/stdout" ''
    assert_reads "$Q/jobs/hashed/stdout" ''
    assert_reads "$Q/jobs/plain/stdout" bash
}

test_a_signal_reaches_the_program_that_handles_it() {
    mount_tree
    script app '#!/bin/bash' 'trap "echo saved; exit" USR1' 'gate "$1"; sleep 999'
    local line id count=0
    for line in './app N' './app N 2>&1' './app N | cat' 'cd . && ./app N; true' \
        '(./app N; true) | cat' 'trap : EXIT; ./app N; true' './app N & wait'; do
        count=$((count + 1))
        id=$(submit "${line/N/g$count}")
        eventually test -e "g$count.reached"
        echo 'signal USR1' >"$Q/jobs/$id/ctl"
        assert_ends "$id" completed
        assert_has "$Q/jobs/$id/stdout" ^saved
    done
}

test_a_signal_that_nothing_handles_ends_the_whole_line() {
    mount_tree
    submit 'Name=job gate g | cat; touch went-on'
    eventually test -e g.reached
    echo 'signal USR1' >"$Q/jobs/job/ctl"
    assert_ends job failed
    assert_reads "$Q/jobs/job/ExitSignal" 10
    [ ! -e went-on ]
}

test_a_writer_gets_time_to_finish() {
    configure <<<'policy = { linger_time = 600; };'
    mount_tree
    submit 'Name=job echo $$ >pid; echo data > >(gate g; gzip >x.gz)'
    eventually test -e g.reached
    eventually is_gone "$(cat pid)"
    assert_reads "$Q/jobs/job/state" running
    open_gate g
    assert_ends job completed
    assert_eq "$(zcat x.gz)" data
    assert_lacks "$Q/jobs/job/why" killed
}

test_what_is_killed_after_that_time_is_named() {
    configure <<<'policy = { linger_time = 1; };'
    mount_tree
    submit 'Name=job [ -e g.reached ] || { gate g & until [ -e g.reached ]; do :; done; }'
    assert_ends job completed
    assert_reads "$Q/jobs/job/KilledProcesses" gate
    assert_has "$Q/jobs/job/why" 'killed.*: gate'
    assert_has "$Q/jobs/job/log" '^008 .*Killed.*: gate$'
    echo rerun >"$Q/jobs/job/ctl"
    assert_ends job completed
    assert_lacks "$Q/jobs/job/ad" KilledProcesses
}

test_a_carriage_return_in_a_script_is_named() {
    mount_tree
    script direct $'#!/bin/bash\r' $'echo\r'
    script found $'#!/usr/bin/env bash\r' $'echo\r'
    local job
    for job in "$(jobfs run ./direct)" "$(jobfs run ./found)" "$(submit ./direct)" \
        "$(submit 'cd . && A=1 ./found >log')" "$(submit 'bash found')"; do
        timeout "$DEADLINE" cat "$Q/wait/$job"
        assert_has "$Q/jobs/$job/why" 'carriage return'
    done
}

test_directives_that_are_not_read_get_a_warning() {
    mount_tree
    script batch.sh '#!/bin/bash' '#SBATCH --mem=4G' true
    mkdir "$Q/jobs/whole"
    cat batch.sh >"$Q/jobs/whole/command"
    assert_has "$Q/jobs/whole/why" '#SBATCH lines are not read'
    local job
    for job in "$(jobfs run ./batch.sh)" "$(submit ./batch.sh)" "$(submit 'bash batch.sh >log')"; do
        assert_ends "$job" completed
        assert_has "$Q/jobs/$job/why" '#SBATCH lines are not read'
    done
    job=$(submit 'cat ./batch.sh')
    assert_ends "$job" completed
    assert_lacks "$Q/jobs/$job/why" SBATCH
}

test_earlier_attempts_keep_their_output_within_bounds() {
    mount_tree
    submit 'Name=job JobMaxRetries=7 echo >>count; wc -l <count >&2; exit 1'
    assert_ends job failed
    assert_eq "$(cd "$Q/jobs/job" && echo std* && cat stderr* | xargs)" \
        $'stderr stderr.1 stderr.4 stderr.5 stderr.6 stderr.7 stdout\n8 1 4 5 6 7'
    assert_has "$Q/jobs/job/why" 'cat .*/stderr.1$'
    assert_fails cat "$Q/jobs/job/stderr.3"

    submit 'Name=named JobMaxRetries=1 Out=out [ -e ran ] || { touch ran; seq 999999; false; }'
    assert_ends named completed
    assert_reads out ''
    assert_eq "$(tail -n 1 "$Q/jobs/named/stdout.1")" 999999
    assert_has "$Q/jobs/named/stdout.1" '^.jobfs: the first 5840312 bytes were not kept'
    rm -r "$Q"/jobs/{job,named}
    assert_eq "$(ls "$STATE/output")" ''
}

test_pwd_is_the_jobs_directory() {
    mount_tree
    mkdir real
    ln -s real link
    assert_prints 'Iwd=real printenv PWD' "$WORK/real"
    cd link || return
    assert_prints 'printenv PWD' "$WORK/link"
}

test_tmpdir_leaves_room_for_a_socket() {
    STATE=$SCRATCH/a-state-directory-with-a-name-as-long-as-the-default-one
    mount_tree
    assert_prints 'RequestDisk=1M echo $TMPDIR >name; [ $TMPDIR -ef $_CONDOR_SCRATCH_DIR ]' ''
    assert_between "$(wc -c <name)" 2 52
    assert_has "$Q/jobs/1.0/env" "^TMPDIR=$(cat name)$"
    [ ! -L "$(cat name)" ]
}
