# shellcheck shell=bash
# shellcheck disable=SC2016 # the jobs' shells expand these
# jobfs run --wait, and attach/.
. tests/shared-lib.sh

# assert_exits STATUS COMMAND...; its messages are left in `err`
assert_exits() {
    local status=0
    timeout "$DEADLINE" "${@:2}" 2>err || status=$?
    [ $status = "$1" ] || fail "expected status $1, got $status: $(cat err)"
}

# assert_reaped PID STATUS
assert_reaped() {
    local status=0
    eventually is_gone "$1"
    wait "$1" || status=$?
    assert_eq $status "$2"
}

test_streams_and_status() {
    mount_tree
    head -c 3000000 /dev/urandom >data
    jobfs run -w cat <data | jobfs run -w cat | cat >copy
    cmp copy data
    { jobfs run -w sh -c 'read -r line; echo "<$line>"' && cat; } <<<$'one\ntwo' >out
    assert_reads out $'<one>\ntwo'
    assert_eq "$(jobfs run -w cat <(echo extra))" extra
    assert_exits 7 jobfs run -w sh -c 'echo out; echo err >&2; exit 7' >out <&-
    assert_eq "$(cat out err)" $'out\nerr'
    assert_eq "$(python3 -c 'import subprocess as s
print(s.call(["jobfs", "run", "-w", "sh", "-c", "kill -USR1 $$"]))')" -10
    jobfs run -w yes | head -1 >out
    assert_eq "${PIPESTATUS[0]}" 141
}

test_it_returns_with_the_reason() {
    mount_tree
    assert_exits 127 jobfs run -w no-such-program
    assert_has err 'cannot run no-such-program'
    assert_exits 125 jobfs run -w -m 100G true
    assert_has err 'will never start'
    assert_exits 125 jobfs run -w -m 4X true
    assert_exits 125 jobfs run -w sh -c 'echo "hold for lunch" >"$JOBFS/jobs/$JOBFS_JOB/ctl"; gate x'
    assert_has err 'was held: .*for lunch'
    await 3.0 removed
    JOBFS=$WORK assert_exits 125 jobfs run -w true
    assert_has err 'jobfs mount '
}

test_the_job_ends_with_its_caller() {
    mount_tree --cpus 1
    env --default-signal jobfs run -w -n first sh -c 'trap "echo INT >got; exit" INT; : >up; gate x' &
    local first=$!
    eventually test -e up
    jobfs run -w -n second touch ran &
    await second idle
    kill -KILL $!
    await second removed
    kill -INT $first
    assert_reaped $first 130
    assert_reads got INT
    assert_reads "$Q/jobs/first/state" removed
    jobfs run -w -n third gate x &
    await third running
    kill -KILL $!
    assert_ends third removed
    [ ! -e ran ] || fail "it ran without its caller"
}

test_a_caller_that_is_killed_before_it_attaches() {
    mount_tree --cpus 1
    jobfs run -w -n alive gate x &
    await alive running
    submit "Name=slow CallerSocket=$(cat "$Q/jobs/alive/CallerSocket") true"
    submit "Name=killed CallerSocket=gone-$$ true"
    assert_ends killed removed
    assert_has "$Q/jobs/killed/RemoveReason" 'its caller no longer waits'
    assert_reads "$Q/jobs/slow/state" idle
    kill -KILL $!
    await slow removed
}

test_a_restart_of_the_daemon() {
    mount_tree
    jobfs run -w -n kept sh -c 'echo one; gate kept; echo two; exit 3' >out 2>err &
    local kept=$!
    jobfs run -w -n orphan sh -c ': >up; gate orphan' 2>/dev/null &
    eventually test -e up -a -s out
    jobfs unmount "$Q"
    kill -KILL $!
    open_gate kept
    mount_tree
    assert_reaped $kept 3
    assert_reads out $'one\ntwo'
    await orphan removed
}

test_a_new_start_repeats_and_loses_nothing() {
    mount_tree
    echo 'test -e once || { : >once; echo evict >"$JOBFS/jobs/$JOBFS_JOB/ctl"; gate x; }' >evict
    echo input >file
    assert_eq "$(jobfs run -w sh -c 'read -r x; . ./evict; echo $x' <file 2>err || cat err)" input
    assert_has err 'starts again'
    rm once
    assert_exits 125 jobfs run -w sh -c 'echo part; . ./evict' >out
    assert_has err 'written part of its output'
    assert_reads out part
    rm once
    assert_exits 125 jobfs run -w sh -c 'read -r x; . ./evict' < <(echo a && gate y)
    open_gate y
    assert_has err 'cannot be read again'
}

test_a_terminal() {
    mount_tree
    local tmux=(tmux -S "$SCRATCH/tmux" -f /dev/null)
    HISTFILE='' "${tmux[@]}" new-session -d -x 90 -y 30 'jobfs run -w bash --norc; echo $? >status'
    at_exit "${tmux[@]}" kill-server
    "${tmux[@]}" send-keys 'stty size </dev/tty >size; sh -c "echo \$\$ >pid; exec gate x"' Enter
    eventually test -s pid
    assert_reads size '30 90'
    "${tmux[@]}" send-keys C-z
    eventually has "/proc/$(cat pid)/status" '^State:.T'
    "${tmux[@]}" resize-window -x 70 -y 20
    "${tmux[@]}" send-keys 'until [ "$(stty size)" = "20 70" ]; do sleep 0.02; done; fg' Enter
    eventually has "/proc/$(cat pid)/status" '^State:.[SR]'
    "${tmux[@]}" send-keys C-c
    eventually is_gone "$(cat pid)"
    "${tmux[@]}" send-keys 'exit 5' Enter
    eventually reads status 5
}

test_as_the_shell_of_make() {
    mount_tree
    printf '%s\n\t%s\n' 'all:' '@$(MAKE) -s a b' \
        'a:' ': >b.open; gate a; echo $(shell echo $$JOBFS_JOB | tr 0-9 x) >a' \
        'b:' ': >a.open; gate b' >Makefile
    assert_exits 0 env -u MAKEFLAGS make -j2 SHELL='jobfs run -w'
    assert_reads err ''
    assert_reads a x.x
}

test_nobody_gets_the_streams_of_another() {
    mount_shared
    install "$(command -v jobfs)" "$SCRATCH/jobfs"
    local run="JOBFS=$Q $SCRATCH/jobfs run"
    as 61001 "$run -w -n own sh -c 'id -u; until test -e go; do sleep 0.02; done; cat'" <<<secret >out &
    local caller=$!
    eventually test -s out
    denied 61002 'cat "$Q/attach/own"'
    local id
    id=$(as 61002 "$run -a CallerSocket=$(cat "$Q/jobs/own/CallerSocket") cat")
    assert_ends "$id" held
    assert_has "$Q/jobs/$id/HoldReason" 'Permission denied'
    touch 61001/go
    assert_reaped $caller 0
    assert_reads out $'61001\nsecret'
}

test_it_waits_while_the_queue_is_paused() {
    mount_tree
    jobfs ctl pause
    jobfs run -w -n late echo ran >out &
    await late idle
    jobfs ctl resume
    assert_reaped $! 0
    assert_reads out ran
}

test_a_line_of_exact_arguments() {
    mount_tree
    submit "Argv=\"printf [%s] 'a b' '' \$HOME 'x\\ny'\" Name=exact"
    assert_ends exact completed
    assert_reads "$Q/jobs/exact/stdout" $'[a b][][$HOME][x\ny]'
    assert_exits 1 jobfs run -a Cmd=undefined true
    assert_has err 'has no command'
    local words
    mapfile -t words < <(yes 'my file' | head -n 20000)
    jobfs run -w sh -c 'echo $#' sh "${words[@]}" >out
    assert_reads out 20000
}
